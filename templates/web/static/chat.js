import { Failure, newKey, read, request, takeTurn, tooLarge } from "./api.js";
import { Controls, isTouched } from "./controls.js";
import { element, pause, redraw } from "./dom.js";
import { Memory } from "./memory.js";
import { Composer, Transcript, attachment } from "./parts.js";
import { redrawn } from "./photos.js";
import { phrase, speak } from "./phrases.js";

const SECONDS_BETWEEN_LOOKS = 2;
const MOST_SECONDS_BETWEEN_LOOKS = 60;
const SECONDS_OF_PATIENCE = 5;
const SECONDS_TO_CANCEL = 2;
// A reply that is finished sooner is shown once, with its formatting.
const SECONDS_BEFORE_STREAMING = 0.25;
const CANNOT_GO_ON = ["not_found", "outdated", "ended"];
const MOVED_ON = ["stale", "crossed"];

export class Chat {
  // `opening` is what a conversation starts with. `onTurn` gets the session whenever the conversation has moved on.
  // `onDue` is awaited when its timer is due, before looking for what that has added.
  constructor(root, { name, startPath = "api/sessions", opening = {}, onTurn = () => {}, onLanguage = () => {}, onDue = () => {} }) {
    Object.assign(this, { root, startPath, opening, onTurn, onLanguage, onDue, messages: [], status: {}, requests: 0 });
    // The session, and the request that has not been answered.
    this.memory = new Memory("localStorage", `autograms ${location.pathname} ${name}`);
    // What is half typed, and a message that did not go through.
    this.desk = new Memory("sessionStorage", this.memory.name);
    this.transcript = new Transcript(root);
    this.composer = new Composer(root, (text) => this.send(text, true), (draft) => this.note({ draft }));
    this.controls = new Controls(root, { send: (text) => this.send(text), sendFile: (...given) => this.sendFile(...given) });
    setInterval(() => this.status.with_person && this.look(), SECONDS_BETWEEN_LOOKS * 1000);
    setInterval(() => Date.now() >= this.nextLook && this.lookForTimer(), 250);
    document.addEventListener("visibilitychange", () => document.hidden || this.look());
    addEventListener("storage", ({ key }) => key === this.memory.name && this.followOtherTab());
    root.addEventListener("paste", (event) => this.takeFile(event, event.clipboardData));
    root.addEventListener("drop", (event) => this.takeFile(event, event.dataTransfer));
    root.addEventListener("dragover", (event) => this.status.asks?.endings && event.preventDefault());
  }

  get session() {
    return this.memory.kept.session;
  }

  note(changes) {
    this.desk.keep({ ...this.desk.kept, ...changes, session: this.session });
  }

  clear() {
    this.messages = [];
    this.expectTimer();
    this.desk.keep({});
    this.composer.setText("");
  }

  async speak(language) {
    const spoken = await speak(language);
    if (!spoken) return;
    Object.assign(this.root, { lang: spoken.language, dir: spoken.direction });
    this.transcript.relabel();
    this.composer.relabel();
    this.controls.area.ariaLabel = phrase("Choices");
    this.onLanguage(spoken);
  }

  async open() {
    this.composer.setBusy(true);
    if (this.desk.kept.session !== this.session) this.desk.keep({});
    this.composer.setText(this.composer.input.value || (this.desk.kept.draft ?? ""));
    await this.speak(this.root.closest("[lang]").lang);
    if (!this.session) return this.begin(this.memory.kept.pending?.key);
    try {
      if (!(await this.refresh())) return;
    } catch (failure) {
      if (failure.code === "not_found") return this.start();
      return this.show({ retry: () => this.open() }, failure);
    }
    const { pending } = this.memory.kept;
    if (!pending) return;
    if (!this.hasSpokenSince(pending.position)) return pending.hasFailed || this.send(pending.message, pending.isTyped);
    // It did go through.
    this.memory.keep({ session: this.session });
    if (pending.hasFailed && this.composer.input.value === pending.message) this.composer.setText("");
    this.note({ unsent: null });
    this.show(this.status);
  }

  // What has arrived since may be only a timer's.
  hasSpokenSince(position) {
    return this.messages.slice(position).some(({ speaker }) => speaker === "user");
  }

  // The longer a timer is overdue, the less often it is looked for.
  expectTimer(seconds = Infinity) {
    this.due = Date.now() + seconds * 1000;
    this.nextLook = seconds > 0 ? this.due : Date.now() + Math.min(0.5 - seconds / 4, MOST_SECONDS_BETWEEN_LOOKS) * 1000;
  }

  async lookForTimer() {
    this.expectTimer((this.due - Date.now()) / 1000);
    await this.onDue(this.session);
    await this.look();
  }

  followOtherTab() {
    const { session } = this.memory.read();
    if (!session || session === this.session) return;
    this.requests++;
    this.memory.kept = { session };
    this.clear();
    this.open();
  }

  // Gives the status, or false if something newer has been asked for in the meantime.
  async refresh() {
    const number = ++this.requests;
    const { messages, ...status } = await read(`api/sessions/${this.session}`);
    await this.speak(status.language);
    if (number !== this.requests) return false;
    const hasMoved = status.turn !== this.turn || status.with_person !== this.status.with_person;
    this.turn = status.turn;
    this.expectTimer(status.wakes_in);
    const known = this.messages.length;
    this.messages = messages.map(({ role, name, content, file, ...rest }) => ({
      ...rest,
      speaker: name ?? (role === "user" ? role : "agent"),
      text: content,
      file: file && attachment(this.session, file),
    }));
    this.transcript.show(this.messages);
    if (known === messages.length && !hasMoved) return status;
    if (known && this.hasSpokenSince(known)) this.note({ unsent: null });
    this.show(status);
    if (known !== messages.length) this.transcript.announce(known || -1);
    this.onTurn(this.session);
    return status;
  }

  // For what a person, a timer or another tab has added.
  async look() {
    if (!this.session || this.composer.isBusy || this.status.retry) return;
    await this.refresh().catch((failure) => failure.code === "not_found" && this.show({ done: true }, failure));
  }

  start() {
    if (this.composer.isBusy) this.cancel();
    this.clear();
    return this.begin();
  }

  async begin(key = newKey()) {
    this.memory.keep({ pending: { key } });
    await this.take(this.startPath, key, this.opening, (failure) => {
      const retry = () => this.begin(failure.code === "cancelled" ? newKey() : key);
      this.show(failure.code === "no_such_invitation" ? { done: true } : { retry }, failure);
    });
    // A personal link's conversation may have begun elsewhere.
    if (this.opening.invite) await this.look();
  }

  async send(message, isTyped = false) {
    const { session, pending: unanswered } = this.memory.kept;
    const isRepeat = unanswered?.message === message && unanswered.position === this.messages.length;
    const pending = { key: isRepeat ? unanswered.key : newKey(), message, isTyped, position: this.messages.length };
    const { turn, status } = this;
    this.memory.keep({ session, pending });
    await this.answer(message, `api/sessions/${session}/messages`, pending.key, { message, turn }, (failure) => {
      this.memory.keep(failure.mayPass ? { session, pending: { ...pending, hasFailed: true } } : { session });
      if (failure.code === "stale") return;
      // It goes back into the box only where it cannot run into what is typed next.
      if (isTyped && !this.composer.input.value) this.composer.setText(message);
      else this.note({ unsent: message });
    });
    if (unanswered || status.with_person || this.turn > turn + 1) await this.look();
  }

  takeFile(event, { files: [file] }) {
    if (!file || !this.status.asks?.endings) return;
    event.preventDefault();
    this.sendFile(file);
  }

  async sendFile(chosen, isFromCamera = false) {
    const { status, session, turn } = this;
    const number = ++this.requests;
    this.show({});
    this.composer.setBusy(true);
    const isPhoto = isFromCamera || status.asks.type === "photo" || (chosen.size > status.asks.max_bytes && chosen.type.startsWith("image/"));
    const file = isPhoto ? await redrawn(chosen) : chosen;
    if (number !== this.requests) return;
    this.status = status;
    if (file.size > status.asks.max_bytes) return this.show(status, tooLarge(status.asks.max_bytes));
    const query = new URLSearchParams({ name: file.name, turn, stream: true });
    await this.answer(file.name, `api/sessions/${session}/files?${query}`, newKey(), file);
    // The server names the file.
    await this.look();
  }

  async answer(text, path, key, body, onFailure = () => {}) {
    const status = this.status;
    this.note({ unsent: null });
    this.messages.push({ speaker: "user", text });
    await this.take(path, key, body, async (failure) => {
      this.messages.pop();
      onFailure(failure);
      if (MOVED_ON.includes(failure.code)) return this.show((await this.refresh().catch(() => false)) || status, failure);
      this.show(CANNOT_GO_ON.includes(failure.code) ? { done: true } : status, failure);
    });
  }

  async take(path, key, body, onFailure) {
    const number = ++this.requests;
    const with_person = Boolean(this.session && this.status.with_person);
    const isUnderWay = () => number === this.requests && this.composer.isBusy;
    const showReply = (text) => isUnderWay() && !with_person && this.transcript.show([...this.messages, { speaker: "agent", text }]);
    let patience;
    const wait = (isSlow = false) => {
      if (!isUnderWay()) return;
      if (isSlow !== Boolean(this.status.isSlow)) this.show({ with_person, isSlow }, null, true);
      clearTimeout(patience);
      if (!isSlow) patience = setTimeout(wait, SECONDS_OF_PATIENCE * 1000, true);
    };
    const onReply = (text) => {
      if (text) wait();
      pause(SECONDS_BEFORE_STREAMING).then(() => showReply(text));
    };
    this.transcript.follows = true;
    this.show({ with_person }, null, true);
    this.transcript.show(this.messages);
    showReply("");
    wait();
    this.stopper = new AbortController();
    const turn = await takeTurn(path, body, key, onReply, this.stopper.signal).catch((failure) => void (number === this.requests && onFailure(failure)));
    clearTimeout(patience);
    await this.speak(turn?.language);
    if (!turn || number !== this.requests) return;
    this.memory.keep({ session: turn.session ?? this.session });
    this.note({});
    this.turn = turn.turn;
    this.expectTimer(turn.wakes_in);
    if (turn.reply) this.messages.push({ speaker: "agent", text: turn.reply, html: turn.html, sources: turn.sources });
    this.show(turn);
    if (turn.reply) this.transcript.announce(-1);
    this.onTurn(this.session);
  }

  // The turn's own answer says whether this came in time. A server that does not answer is given up on.
  async cancel() {
    const { stopper, session } = this;
    if (session) {
      const waited = pause(SECONDS_TO_CANCEL);
      const refusal = await Promise.race([waited, request(`api/sessions/${session}/cancel`, { method: "POST" }).catch((failure) => failure)]);
      if (refusal?.code === "too_late") return stopper === this.stopper && this.status.isSlow && this.show(this.status, refusal, true);
      await waited;
    }
    stopper?.abort(Object.assign(new Failure({ code: "cancelled", message: phrase("Cancelled.") }), { mayPass: true }));
  }

  show(status, failure, isBusy = false) {
    // A nudge must not undo the boxes that have been ticked, or a date that is half chosen.
    const question = status.asks && JSON.stringify([status.asks, status.buttons, status.back, status.language]);
    const isSameQuestion = question && question === this.question;
    this.question = question;
    const { done, with_person, retry, isSlow } = (this.status = status);
    const { controls, composer, transcript } = this;
    const hadFocus = this.root.contains(document.activeElement) && document.activeElement !== transcript.scroller;
    const isCancelled = failure?.code === "cancelled";
    const state =
      isCancelled ? failure.message
      : isSlow ? phrase("This is taking longer than usual.")
      : done && !failure ? phrase("This conversation has ended.")
      : with_person ? phrase("A person will reply here.")
      : "";
    const { unsent } = this.desk.kept;
    const again = () => [element("q", { dir: "auto" }, unsent), controls.button(phrase("Send again"), () => this.send(unsent))];
    redraw(this.root.querySelector(".trouble"), failure && !isCancelled ? failure.message : "", (text) => (text ? [text] : []));
    redraw(this.root.querySelector(".state"), state, (text) => (text ? [text] : []));
    this.root.querySelector(".unsent").replaceChildren(...(unsent && !done && !retry ? again() : []));
    composer.form.hidden = Boolean(done || retry);
    composer.setBusy(isBusy);
    if (!isBusy && !isSameQuestion) composer.expect(status.asks);
    if (isSlow) controls.show(controls.button(phrase("Cancel"), () => this.cancel()));
    else if (retry) controls.show(controls.button(phrase("Try again"), retry));
    else if (done) controls.show(!this.opening.invite && controls.button(phrase("Start a new conversation"), () => this.start()));
    else if (!isSameQuestion) controls.show(...controls.forQuestion(status));
    if (!isBusy) transcript.show(this.messages);
    if (hadFocus) this.keepFocus();
  }

  // What had the focus may have gone. On a phone, focusing the text box would bring up the keyboard.
  keepFocus() {
    if (this.composer.form.hidden) (this.root.querySelector(".choices button") ?? this.transcript.scroller).focus();
    else if (!this.root.contains(document.activeElement)) (isTouched() ? this.transcript.scroller : this.composer.input).focus();
  }
}
