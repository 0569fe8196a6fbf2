import { element, redraw } from "./dom.js";
import { conversationLink, place, rowLabel, sheet, when } from "./studio_frame.js";

const VIA = { web: "", studio: "tried here", openai: "chat app", invite: "personal link", telegram: "Telegram", slack: "Slack", whatsapp: "WhatsApp", sms: "SMS" };
const TONES = { finished: "good", "with a person": "warn", "needs an answer": "bad" };

export function statusPill(status, pill = element("span")) {
  return Object.assign(pill, { className: `pill ${TONES[status] ?? ""}`, textContent: status === "talking" ? "still there" : status });
}

// A `note` takes the place of the time.
function item({ session, preview, status, waiting_at, started, via, note = when(started) }) {
  const facts = [note, waiting_at && `at ${rowLabel(waiting_at)}`, VIA[via] ?? via].filter(Boolean).join(" · ");
  const parts = [element("b", { dir: "auto" }, preview || "(said nothing)"), statusPill(status), element("span", { className: "hint" }, facts)];
  return element("li", {}, conversationLink(session, ...parts));
}

export function showConversations(pane, conversations, hint) {
  redraw(pane.querySelector(".conversations"), [conversations, place(), sheet.version], () => conversations.map(item));
  redraw(pane.querySelector(".conversations + .hint"), hint, () => (hint ? [hint] : []));
}
