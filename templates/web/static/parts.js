import { element } from "./dom.js";

const SPEAKERS = { user: "You said:", agent: "The assistant said:", person: "A person" };

export class Transcript {
  constructor(root, speakers = {}) {
    this.list = root.querySelector(".messages");
    this.scroller = root.querySelector(".scroller");
    this.spoken = root.querySelector(".spoken");
    this.speakers = { ...SPEAKERS, ...speakers };
    // The newest message stays in view as the page or its keyboard moves, unless the reader has scrolled up.
    this.follows = true;
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.scroller;
      if (scrollHeight - scrollTop - clientHeight < 40) this.follows = true;
      else if (scrollTop < this.lastTop) this.follows = false;
      this.lastTop = scrollTop;
    });
    new ResizeObserver(() => this.follow()).observe(this.scroller);
  }

  follow() {
    if (this.follows) this.lastTop = this.scroller.scrollTop = Math.max(0, this.scroller.scrollHeight - this.scroller.clientHeight);
  }

  bubble(speaker) {
    const label = element("span", { className: speaker === "person" ? "speaker" : "unseen" }, this.speakers[speaker]);
    return element("li", { className: `message ${speaker}` }, label, element("p", { dir: "auto", lang: this.list.dataset.language }));
  }

  // Each message is {speaker, text}. One with no text shows that the agent is writing.
  show(messages) {
    const items = this.list.children;
    messages.forEach(({ speaker, text }, index) => {
      if (!items[index]) this.list.append(this.bubble(speaker));
      else if (!items[index].classList.contains(speaker)) items[index].replaceWith(this.bubble(speaker));
      if (items[index].lastChild.textContent !== text) items[index].lastChild.textContent = text;
    });
    while (items.length > messages.length) this.list.lastChild.remove();
    this.follow();
  }

  // A screen reader gets each message once and whole, not piece by piece as it streams.
  announce(messages) {
    if (!messages.length) return;
    this.spoken.replaceChildren(...messages.map(({ text }) => element("span", { lang: this.list.dataset.language }, `${text} `)));
  }
}

export class Composer {
  constructor(root, onSend) {
    this.form = root.querySelector(".composer");
    this.input = this.form.querySelector("textarea");
    this.button = this.form.querySelector("button");
    this.input.addEventListener("input", () => this.fit());
    this.input.addEventListener("keydown", (event) => {
      // Enter also confirms a word being put together in Chinese or Japanese. Safari marks that with code 229.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      this.form.requestSubmit();
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.input.value.trim();
      if (!text || this.isBusy) return;
      this.input.value = "";
      this.fit();
      onSend(text);
    });
  }

  setBusy(isBusy) {
    this.isBusy = isBusy;
    this.button.setAttribute("aria-disabled", isBusy);
  }

  // For a message that did not go through. Anything typed since is kept after it.
  putBack(text) {
    this.input.value = [text, this.input.value].filter(Boolean).join("\n");
    this.fit();
  }

  fit() {
    this.input.style.height = "";
    if (this.input.value) this.input.style.height = `${this.input.scrollHeight}px`;
  }
}
