import { read } from "./api.js";
import { byId, counted, element, redraw } from "./dom.js";
import { act, conversationLink, when } from "./studio_frame.js";

const CHANNELS = { telegram: "Telegram", slack: "Slack", whatsapp: "WhatsApp", sms: "SMS" };

export const seconds = 3;
export const load = () => read("api/studio/undelivered");

function channel({ name, since, reason, waiting }) {
  const kept = waiting ? ` ${counted(waiting, "message")} ${waiting === 1 ? "is" : "are"} waiting.` : "";
  const headline = reason ? `${CHANNELS[name]} has not worked since ${when(since)}.` : `${CHANNELS[name]} is behind.`;
  const why = reason ?? `Either there is more than it takes at once, or no server was started with --channel ${name}.`;
  return element("li", { className: reason ? "bad" : "warn" }, element("b", {}, headline), ` ${why}${kept}`);
}

function buttons(chosen, { isAll = false, canTry = true } = {}) {
  const button = (text, verb, className, question) => {
    const onclick = () => (!question || confirm(question)) && act(`api/studio/undelivered/${verb}`, { body: chosen });
    return element("button", { className, onclick }, text);
  };
  return element(
    "div",
    { className: "verbs" },
    canTry && button(isAll ? "Try all again" : "Try again", "try-again", ""),
    button(isAll ? "Dismiss all" : "Dismiss", "dismiss", "quiet", isAll && `Dismiss all of these ${chosen.kind}? They cannot be tried again afterwards.`),
  );
}

const entry = (verbs, ...lines) => element("li", {}, element("div", {}, ...lines), verbs);

function message({ id, channel, contact, session, made, message, reason, is_stopped }) {
  const who = element("b", { dir: "ltr" }, contact);
  return entry(
    buttons({ kind: "messages", message: id }, { canTry: !is_stopped }),
    element("p", {}, session ? conversationLink(session, who) : who, element("span", { className: "hint" }, ` ${CHANNELS[channel]}, ${when(made)}`)),
    element("blockquote", { dir: "auto" }, message),
    element("p", { className: "why" }, reason),
  );
}

function timer({ session, due, tries, next_try, reason }) {
  const next = next_try ? `It will be tried again at ${when(next_try)}.` : "It will not be tried again by itself.";
  return entry(
    buttons({ kind: "timers", session }),
    element("p", {}, conversationLink(session, element("b", {}, `Due ${when(due)}`)), element("span", { className: "hint" }, ` Failed ${counted(tries, "time")}. ${next}`)),
    element("p", { className: "why" }, reason),
  );
}

function list(kind, title, items, draw) {
  const head = () => element("div", { className: "list-head" }, element("h3", {}, title), items.length > 1 && buttons({ kind }, { isAll: true }));
  redraw(byId(`failed-${kind}`), [title, items], () => (items.length ? [head(), element("ul", {}, ...items.map(draw))] : []));
}

export function show({ channels, waiting, failed, messages, timers }) {
  byId("on-their-way").textContent = waiting ? `${counted(waiting, "message")} waiting to be sent` : "";
  byId("all-delivered").hidden = Boolean(messages.length || timers.length);
  redraw(byId("channels-down"), channels, () => channels.map(channel));
  list("messages", `${counted(failed, "message")} not delivered${failed > messages.length ? `, of which the latest ${messages.length}` : ""}`, messages, message);
  list("timers", "Timers that failed", timers, timer);
}
