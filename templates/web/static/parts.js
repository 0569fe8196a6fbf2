import { element, redraw } from "./dom.js";
import { phrase } from "./phrases.js";

const KEYBOARDS = { integer: "numeric", number: "decimal", money: "decimal", phone: "tel", email: "email" };

export const attachment = (session, name) => `api/sessions/${encodeURIComponent(session)}/files/${encodeURIComponent(name)}`;

function contentOf({ text, html, file }) {
  if (file) {
    const isPicture = /\.(jpg|png|gif|webp)$/.test(text);
    const shown = isPicture ? element("img", { src: file, alt: text }) : text;
    return [element("a", { href: file, target: "_blank", className: isPicture ? "thumbnail" : "attach" }, shown)];
  }
  // The one piece of markup that the pages take. The server makes it, and escapes all that others supplied.
  if (html) return element("div", { innerHTML: html }).childNodes;
  return text ? [element("p", { dir: "auto" }, text)] : [];
}

function sourcesOf({ sources = [] }) {
  const places = new Map();
  for (const { document, page, quote } of sources) {
    const place = page ? phrase("{document}, page {page}", { document, page }) : document;
    places.set(place, [...(places.get(place) ?? []), element("blockquote", { dir: "auto" }, quote)]);
  }
  return [...places].map(([place, quotes]) => element("details", {}, element("summary", {}, element("bdi", {}, place)), ...quotes));
}

export class Transcript {
  constructor(root, speakers = {}) {
    this.list = root.querySelector(".messages");
    this.scroller = root.querySelector(".scroller");
    this.spoken = root.querySelector(".spoken");
    this.speakers = speakers;
    // The newest message stays in view as the page or its keyboard moves, unless the reader has scrolled up.
    this.follows = true;
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.scroller;
      if (scrollHeight - scrollTop - clientHeight < 40) this.follows = true;
      else if (scrollTop < this.lastTop) this.follows = false;
      this.lastTop = scrollTop;
    });
    new ResizeObserver(() => this.follow()).observe(this.scroller);
    this.list.addEventListener("load", () => this.follow(), true);
    this.list.addEventListener("toggle", ({ target }) => target.open && target.scrollIntoView({ block: "nearest" }), true);
  }

  relabel() {
    this.scroller.ariaLabel = phrase("Messages");
  }

  follow() {
    if (this.follows) this.lastTop = this.scroller.scrollTop = Math.max(0, this.scroller.scrollHeight - this.scroller.clientHeight);
  }

  partsOf(message) {
    const names = { user: phrase("You said:"), agent: phrase("The assistant said:"), person: phrase("A person"), ...this.speakers };
    const label = element("span", { className: message.speaker === "person" ? "speaker" : "unseen" }, names[message.speaker]);
    return [label, element("div", { className: "bubble" }, ...contentOf(message)), ...sourcesOf(message)];
  }

  // Each message is {speaker, text}, perhaps with html, sources or a file's address. One with no text shows that the agent is writing.
  show(messages) {
    const items = this.list.children;
    messages.forEach((message, index) => {
      const { speaker, text, html, file, sources } = message;
      const item = items[index] ?? this.list.appendChild(element("li"));
      item.className = `message ${speaker}`;
      redraw(item, [speaker, text, html, file, sources?.length || 0], () => this.partsOf(message));
    });
    while (items.length > messages.length) this.list.lastChild.remove();
    this.follow();
  }

  // A screen reader gets each reply once and whole, not piece by piece as it streams.
  announce(from, which = ":not(.user)") {
    const items = [...this.list.children].slice(from).filter((item) => item.matches(which));
    if (items.length) this.spoken.replaceChildren(items.map((item) => item.querySelector(".bubble").innerText).join(" "));
  }
}

export class Composer {
  constructor(root, onSend, onChange = () => {}) {
    this.form = root.querySelector(".composer");
    this.input = this.form.querySelector("textarea");
    this.button = this.form.querySelector(".send");
    this.letters = this.form.querySelector(".letters");
    this.onChange = onChange;
    this.input.addEventListener("input", () => this.changed());
    // A number pad has no way to ask a question.
    this.letters.onclick = () => {
      this.expect();
      this.input.blur();
      this.input.focus();
    };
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
      this.setText("");
      onSend(text);
    });
  }

  setBusy(isBusy) {
    this.isBusy = isBusy;
    this.button.setAttribute("aria-disabled", isBusy);
  }

  relabel() {
    this.input.ariaLabel = this.input.placeholder = phrase("Write a message");
    this.button.ariaLabel = phrase("Send");
    this.letters.ariaLabel = phrase("Type words");
  }

  // Brings up the keyboard that suits the answer, on a phone.
  expect(asks) {
    const mode = asks?.min < 0 ? "text" : asks?.max !== undefined ? "numeric" : (KEYBOARDS[asks?.type] ?? "text");
    const isWords = mode === "text";
    Object.assign(this.input, { inputMode: mode, spellcheck: isWords, autocapitalize: isWords ? "sentences" : "off" });
    this.input.autocomplete = mode === "tel" || mode === "email" ? mode : "off";
    this.letters.hidden = isWords || mode === "email";
  }

  setText(text) {
    this.input.value = text;
    this.changed();
  }

  // For a message that did not go through. Anything typed since is kept after it.
  putBack(text) {
    this.setText([text, this.input.value].filter(Boolean).join("\n"));
  }

  changed() {
    this.onChange(this.input.value);
    this.input.style.height = "";
    if (this.input.value) this.input.style.height = `${this.input.scrollHeight}px`;
  }
}
