import { newKey, read, takeTurn } from "./api.js";
import { element, redraw } from "./dom.js";
import { Composer, Transcript } from "./parts.js";

const SECONDS_BETWEEN_LOOKS = 2;
const CANNOT_GO_ON = ["not_found", "outdated", "ended"];

// What outlasts a reload: the session, and the request that has not been answered.
class Memory {
  constructor(name) {
    this.name = name;
    try {
      this.kept = JSON.parse(localStorage.getItem(name)) ?? {};
    } catch {
      this.kept = {};
    }
  }

  keep(kept) {
    this.kept = kept;
    try {
      localStorage.setItem(this.name, JSON.stringify(kept));
    } catch {
      // A browser may refuse storage to an embedded page. The conversation then lasts until a reload.
    }
  }
}

export class Chat {
  // `onTurn` is called with the session whenever the conversation has moved on.
  constructor(root, { name, startPath = "api/sessions", onTurn = () => {} }) {
    Object.assign(this, { root, startPath, onTurn, messages: [], status: {}, requests: 0 });
    this.memory = new Memory(`autograms ${location.pathname} ${name}`);
    this.transcript = new Transcript(root);
    this.composer = new Composer(root, (text) => this.send(text));
    setInterval(() => this.status.with_person && this.look(), SECONDS_BETWEEN_LOOKS * 1000);
    document.addEventListener("visibilitychange", () => document.hidden || this.look());
  }

  get session() {
    return this.memory.kept.session;
  }

  async open() {
    if (!this.session) return this.start(this.memory.kept.pending?.key);
    this.composer.setBusy(true);
    try {
      if (!(await this.refresh())) return;
    } catch (failure) {
      if (failure.code === "not_found") return this.start();
      return this.show({ retry: () => this.open() }, failure);
    }
    const { pending } = this.memory.kept;
    if (pending && this.messages.length <= pending.position) await this.send(pending.message);
    else this.memory.keep({ session: this.session });
  }

  // Gives the status, or false if something newer has been asked for in the meantime.
  async refresh() {
    const number = ++this.requests;
    const { messages, ...status } = await read(`api/sessions/${this.session}`);
    if (number !== this.requests) return false;
    this.turn = status.turn;
    const known = this.messages.length;
    this.messages = messages.map(({ role, name, content }) => ({ speaker: name ?? (role === "user" ? role : "agent"), text: content }));
    if (known === messages.length && status.with_person === this.status.with_person) return status;
    this.transcript.announce(this.messages.slice(known || -1).filter(({ speaker }) => speaker !== "user"));
    this.show(status);
    this.onTurn(this.session);
    return status;
  }

  // For what a person, or another tab, has added.
  async look() {
    if (!this.session || this.composer.isBusy || this.status.retry) return;
    await this.refresh().catch((failure) => failure.code === "not_found" && this.show({ done: true }, failure));
  }

  async start(key = newKey()) {
    this.messages = [];
    this.memory.keep({ pending: { key } });
    await this.take(this.startPath, key, {}, (failure) => this.show({ retry: () => this.start(key) }, failure));
  }

  async send(message) {
    const { session, pending: unanswered } = this.memory.kept;
    const isRepeat = unanswered?.message === message && unanswered.position === this.messages.length;
    const key = isRepeat ? unanswered.key : newKey();
    const status = this.status;
    this.memory.keep({ session, pending: { key, message, position: this.messages.length } });
    this.messages.push({ speaker: "user", text: message });
    await this.take(`api/sessions/${session}/messages`, key, { message, turn: this.turn }, async (failure) => {
      this.messages.pop();
      if (!failure.mayPass) this.memory.keep({ session });
      // What was typed answered another question, so it is not put back under this one.
      if (failure.code === "stale") return this.show((await this.refresh().catch(() => false)) || status, failure);
      this.show(CANNOT_GO_ON.includes(failure.code) ? { done: true } : status, failure);
      this.composer.putBack(message);
    });
    if (unanswered || status.with_person) await this.look();
  }

  async take(path, key, body, onFailure) {
    const number = ++this.requests;
    const isWithPerson = body.message && this.status.with_person;
    const showReply = (text) => number === this.requests && this.transcript.show([...this.messages, { speaker: "agent", text }]);
    this.transcript.follows = true;
    this.show({ with_person: isWithPerson });
    this.composer.setBusy(true);
    if (!isWithPerson) showReply("");
    const turn = await takeTurn(path, body, key, showReply).catch((failure) => void (number === this.requests && onFailure(failure)));
    if (!turn || number !== this.requests) return;
    this.memory.keep({ session: turn.session ?? this.session });
    this.turn = turn.turn;
    if (turn.reply) {
      this.messages.push({ speaker: "agent", text: turn.reply });
      this.transcript.announce(this.messages.slice(-1));
    }
    this.show(turn);
    this.onTurn(this.session);
  }

  show(status, failure) {
    const { done, with_person, buttons = [], retry } = (this.status = status);
    const part = (name) => this.root.querySelector(name);
    const hadFocus = this.root.contains(document.activeElement) && document.activeElement !== this.transcript.scroller;
    const state = done && !failure ? "This conversation has ended." : with_person ? "A person will reply here." : "";
    redraw(part(".trouble"), failure?.message ?? "", (text) => (text ? [text] : []));
    redraw(part(".state"), state, (text) => (text ? [text] : []));
    const offers = retry ? [["Try again", retry]]
      : done ? [["Start a new conversation", () => this.start()]]
      : buttons.map((text) => [text, () => this.send(text)]);
    // The second half of a double click would land on the next question's button.
    const offer = ([text, take]) => element("button", { onclick: (event) => event.detail < 2 && take(), dir: "auto" }, text);
    part(".choices").replaceChildren(...offers.map(offer));
    this.composer.form.hidden = Boolean(done || retry);
    this.composer.setBusy(false);
    this.transcript.show(this.messages);
    if (hadFocus) this.keepFocus();
  }

  // What had the focus may have gone. On a phone, focusing the text box would bring up the keyboard.
  keepFocus() {
    if (this.composer.form.hidden) this.root.querySelector(".choices button").focus();
    else if (!this.root.contains(document.activeElement)) {
      (matchMedia("(pointer: coarse)").matches ? this.transcript.scroller : this.composer.input).focus();
    }
  }
}
