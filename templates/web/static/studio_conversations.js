import { read } from "./api.js";
import { byId, counted, element, redraw } from "./dom.js";
import { address, go, link, place, rowLabel, sheet } from "./studio_frame.js";
import { showConversations } from "./studio_lists.js";

const SECONDS_AFTER_TYPING = 0.25;
const form = byId("filters");
const fields = [...form.elements].filter(({ name }) => name);
let typing;

export const beside = ["graph"];
export const seconds = 2;

// Days begin at the reader's own midnight.
function midnight(day, daysLater) {
  const moment = new Date(`${day}T00:00`);
  return moment.setDate(moment.getDate() + daysLater) / 1000;
}

export function load({ q, status, row, via, from, to, before }) {
  const given = Object.entries({ q, status, row, via, before, since: midnight(from, 0), until: midnight(to, 1) });
  return read(`api/studio/sessions?${new URLSearchParams(given.filter(([, value]) => value))}`);
}

function listRows(chosen = "") {
  const ids = [...new Set(["", ...Object.keys(sheet.rows), chosen])];
  redraw(form.row, [sheet.version, ids.at(-1)], () => ids.map((value) => element("option", { value }, value ? rowLabel(value) : "Any")));
  form.row.value = chosen;
}

export function enter(here) {
  listRows(here.row);
  // Setting a field that is being typed in would move its cursor.
  for (const field of fields) if (field.value !== (here[field.name] ?? "")) field.value = here[field.name] ?? "";
  byId("conversations").querySelector(".scroller").scrollTop = 0;
}

export function show({ conversations, older, elsewhere, is_whole }, here) {
  const isFiltered = fields.some(({ name }) => here[name]);
  const nothing = isFiltered ? "No conversation matches. Words must be whole." : here.before ? "There are no older ones." : "Nobody has talked to this agent yet.";
  const hints = [
    !is_whole ? "Older conversations are still being read, so some may be missing." : !conversations.length && nothing,
    elsewhere && !older && `This store also has ${counted(elsewhere, "conversation")} with other agents.`,
  ];
  listRows(here.row);
  showConversations(byId("conversations"), conversations, hints.filter(Boolean).join(" "));
  const pages = [here.before && link({ ...here, before: null }, "← Newest"), older && link({ ...here, before: older }, "Older →")];
  redraw(byId("pages"), [here, older], () => pages.filter(Boolean));
}

function search() {
  clearTimeout(typing);
  const { screen, session } = place();
  if (screen === "conversations" && !session) go({ screen, ...Object.fromEntries(new FormData(form)) }, { replace: true });
}

form.oninput = ({ target }) => {
  clearTimeout(typing);
  if (target !== form.q) return search();
  // At once, so that a conversation opened meanwhile leads back to this search.
  history.replaceState(null, "", address({ ...place(), q: form.q.value, before: null }));
  typing = setTimeout(search, SECONDS_AFTER_TYPING * 1000);
};
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => go({ screen: "conversations" });
