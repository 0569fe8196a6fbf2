import { newKey, read, request } from "./api.js";
import { Chat } from "./chat.js";
import { byId, counted, pause, redraw } from "./dom.js";
import { Composer, Transcript, attachment } from "./parts.js";
import { Graph } from "./studio_graph.js";
import { inspect } from "./studio_inspector.js";
import { showConversations, showCounts, showProblems, statusPill } from "./studio_lists.js";

const PAGE = 50;
// Counting reads the whole store, so it is done less often than the rest.
const LOOKS_BETWEEN_COUNTS = 10;

const graph = new Graph();
const chat = new Chat(byId("try"), { name: document.body.dataset.agent, startPath: "api/studio/sessions", onTurn: () => refresh() });
const transcript = new Transcript(byId("reading"), { user: "The visitor said:" });
const composer = new Composer(byId("reading"), reply);
// `reading` is the conversation that has been opened from a list.
let view = { name: "try", reading: null, listed: PAGE };
let refreshes = 0;
let unanswered = null;

const sessionPath = (session) => `api/sessions/${encodeURIComponent(session)}`;
const complain = (text) => (byId("trouble").textContent = text);

function showStatus(status) {
  const waiting = status.waiting.length;
  showProblems(status);
  byId("title").textContent = status.title;
  redraw(byId("waiting-count"), waiting, () => (waiting ? [String(waiting)] : []));
  document.title = `${waiting ? `(${waiting}) ` : ""}Studio · ${status.title}`;
}

function showReading({ messages, status, files = [] }) {
  const known = transcript.list.children.length;
  const fileOf = ({ speaker, text }) => speaker === "user" && files.includes(text) && attachment(view.reading, text);
  transcript.show(messages.map((message) => ({ ...message, file: fileOf(message) })));
  if (known) transcript.announce(known, "*");
  statusPill(status, byId("reading-status"));
  byId("as-person").hidden = status !== "with a person";
}

function showList(status, past) {
  const open = (session) => go({ ...view, reading: session });
  const elsewhere = past?.elsewhere ? `This store also has ${counted(past.elsewhere, "conversation")} under other titles. Export includes everything.` : "";
  byId("older").hidden = !past || past.conversations.length < view.listed;
  if (past) showConversations(past.conversations, elsewhere || (past.conversations.length ? "" : "Nobody has talked to this agent yet."), open);
  else showConversations(status.waiting, status.waiting.length ? "" : "Nobody is waiting. A conversation comes here when it reaches a handoff row.", open);
}

// Reads what the current view shows, and shows it unless a later refresh has begun.
async function refresh({ withCounts = true } = {}) {
  const number = ++refreshes;
  const session = view.reading ?? (view.name === "try" && chat.session);
  const orNothing = (failure) => (failure.code === "not_found" ? undefined : Promise.reject(failure));
  try {
    const [status, conversation, past, counts] = await Promise.all([
      read("api/studio/status"),
      session ? read(`api/studio/sessions/${encodeURIComponent(session)}`).catch(orNothing) : undefined,
      view.name === "past" && !session ? read(`api/studio/sessions?limit=${view.listed}`) : undefined,
      view.name === "counts" && (withCounts || !view.isCounted) ? read(`api/studio/counts?with_tries=${byId("with-tries").checked}`) : undefined,
    ]);
    if (number !== refreshes) return;
    showStatus(status);
    if (view.reading && !conversation) return go({ ...view, reading: null });
    if (view.reading) showReading(conversation);
    else if (view.name === "past" || view.name === "waiting") showList(status, past);
    graph.load(status.version, conversation?.edits ? { session, edits: conversation.edits } : {});
    view.isCounted ||= Boolean(counts);
    if (counts) showCounts(graph, counts);
    else if (view.name !== "counts") inspect(graph, conversation);
  } catch (failure) {
    if (failure.code === "token_needed") location.reload();
    if (!failure.code) throw failure;
    Object.assign(byId("health"), { className: "pill bad", title: failure.message });
    redraw(byId("health"), "offline", () => [failure.code === "offline" ? "Server stopped" : "Store unavailable"]);
  }
}

function go(next) {
  view = { listed: PAGE, reading: null, ...next };
  const pane = view.reading ? "reading" : { try: "try", counts: "counts" }[view.name] ?? "list";
  for (const name of ["try", "list", "reading", "counts"]) byId(name).hidden = name !== pane;
  for (const tab of document.querySelectorAll("[data-view]")) tab.setAttribute("aria-current", tab.dataset.view === view.name);
  byId("inspector").hidden = pane === "counts" || pane === "list";
  byId("list-title").textContent = view.name === "waiting" ? "Waiting for a person" : "Conversations";
  byId("as-person").hidden = true;
  // A reply begun for one visitor must not be sent to the next.
  composer.input.value = "";
  transcript.follows = true;
  transcript.show([]);
  complain("");
  if (view.reading) byId("back").focus();
  return refresh();
}

// False if it failed. Asking for the same thing again then reuses the key, so that it is not done twice.
async function act(path, { method = "POST", body } = {}) {
  const asked = JSON.stringify([path, body]);
  if (unanswered?.asked !== asked) unanswered = { asked, key: newKey() };
  composer.setBusy(true);
  try {
    await request(path, { method, body, headers: { "Idempotency-Key": unanswered.key } });
    unanswered = null;
    complain("");
    return true;
  } catch (failure) {
    complain(failure.message);
    return false;
  } finally {
    composer.setBusy(false);
    refresh();
  }
}

async function reply(message) {
  const session = view.reading;
  if (!(await act(`${sessionPath(session)}/replies`, { body: { message } })) && session === view.reading) composer.putBack(message);
}

for (const tab of document.querySelectorAll("[data-view]")) tab.onclick = () => go({ name: tab.dataset.view });
byId("start-over").onclick = () => chat.start();
byId("back").onclick = () => go({ ...view, reading: null }).then(() => byId("conversations").querySelector("button")?.focus());
byId("give-back").onclick = () => act(`${sessionPath(view.reading)}/give-back`).then(() => byId("back").focus());
byId("delete").onclick = () => confirm("Delete this conversation? This cannot be undone.") && act(sessionPath(view.reading), { method: "DELETE" });
byId("reload").onclick = () => act("api/studio/reload");
byId("with-tries").onchange = () => refresh();
byId("older").onclick = () => {
  view.listed += PAGE;
  refresh();
};
byId("share").onclick = () => byId("sharing").showModal();
byId("link").value = new URL(".", location);
byId("snippet").value = `<script src="${new URL("embed.js", location)}" defer></script>`;
for (const id of ["link", "snippet"]) byId(id).onfocus = (event) => event.target.select();

// A token in the address has done its work, and must not be copied along with it.
history.replaceState(null, "", location.pathname);
chat.open();
go(view);
for (let looks = 1; ; looks++) {
  await pause(document.hidden ? 5 : 1);
  await refresh({ withCounts: looks % LOOKS_BETWEEN_COUNTS === 0 });
}
