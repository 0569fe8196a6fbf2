import { element, redraw } from "./dom.js";
import { conversationLink, place, rowLabel, sheet, when } from "./studio_frame.js";

const VIA = { studio: "tried here", terminal: "terminal", openai: "chat app" };

export function statusPill(status, pill = element("span")) {
  const tone = { finished: "good", "with a person": "warn" }[status] ?? "";
  return Object.assign(pill, { className: `pill ${tone}`, textContent: status });
}

function item({ session, preview, status, waiting_at, updated, via }) {
  const facts = [when(updated), waiting_at && `at ${rowLabel(waiting_at)}`, VIA[via]].filter(Boolean).join(" · ");
  const parts = [element("b", { dir: "auto" }, preview || "(said nothing)"), statusPill(status), element("span", { className: "hint" }, facts)];
  return element("li", {}, conversationLink(session, ...parts));
}

export function showConversations(pane, conversations, hint) {
  redraw(pane.querySelector(".conversations"), [conversations, place(), sheet.version], () => conversations.map(item));
  pane.querySelector(".scroller > .hint").textContent = hint;
}
