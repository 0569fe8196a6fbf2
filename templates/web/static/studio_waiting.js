import { read } from "./api.js";
import { byId } from "./dom.js";
import { go, refresh } from "./studio_frame.js";
import { showConversations } from "./studio_lists.js";
import { drafts } from "./studio_reading.js";

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const permission = () => (isSecureContext && window.Notification?.permission) || "unavailable";
let latestWait;
let hasAsked = false;

export const beside = ["graph"];
export const load = () => read("api/studio/waiting");

function lengthOf(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? [];
  return unit ? Math.floor(seconds / size).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" }) : "under a minute";
}

function marked({ waited, ...each }) {
  const note = [waited !== null && `waiting ${lengthOf(waited)}`, drafts.kept[each.session] && "you have a draft"].filter(Boolean).join(" · ");
  return { ...each, status: waited === null ? "answered" : "needs an answer", note: note || undefined };
}

export function show({ conversations, has_more, notifies }) {
  const hint = has_more ? "There are more. Conversations lists them all." : conversations.length ? "" : "Nobody is waiting. A conversation comes here when it reaches a handoff row.";
  showConversations(byId("waiting"), conversations.map(marked), hint);
  byId("notify").hidden = permission() !== "default";
  byId("told").textContent = [
    { denied: "This browser blocks the studio’s notifications.", unavailable: "This browser gives no notifications at this address." }[permission()],
    notifies ? `When someone waits, ${notifies} is told.` : "To be told when the studio is closed, start the server with --notify and your email address.",
  ].filter(Boolean).join(" ");
}

const ask = () => Notification.requestPermission().then(refresh);

export function onStatus({ title, badges, latest_wait, has_handoff }) {
  // A browser lets a page ask only in answer to a click.
  if (has_handoff && !hasAsked && permission() === "default") {
    hasAsked = true;
    addEventListener("click", ask, { once: true });
  }
  const isNew = latest_wait > latestWait;
  latestWait = Math.max(latestWait ?? 0, latest_wait);
  if (!isNew || permission() !== "granted") return;
  const body = badges.waiting > 1 ? `${badges.waiting} visitors are waiting for a person.` : "A visitor is waiting for a person.";
  try {
    // The tag makes one notification of those from several tabs.
    new Notification(title, { body, tag: `waiting ${latest_wait}` }).onclick = () => {
      focus();
      go({ screen: "waiting" });
    };
  } catch {
    // Phones allow them only from a service worker. The title still has the count.
  }
}

byId("notify").onclick = ask;
