// Shows the screen that the address names, and keeps it up to date. A screen's module exports:
//   load(place)        reads what it shows
//   show(data, place)  draws that
//   enter(place)       if it likes, is told of each new address
//   onStatus(status)   if it likes, is told of the server's status whichever screen is shown
//   beside             the shared panes that go with it: "graph", "inspector"
//   seconds            how long what it has read stays fresh, if longer than a second
import { read } from "./api.js";
import { byId, counted, element, pause, redraw } from "./dom.js";
import { act, complain, go, graph, link, place, sheet } from "./studio_frame.js";
import * as reading from "./studio_reading.js";

const tabs = [...document.querySelectorAll("[data-screen]")];
const screens = new Map();
let refreshes = 0;
let freshUntil = 0;

function showProblems({ problems, errors, warnings, failures }) {
  const panel = byId("problems");
  const tally = [errors && counted(errors, "error"), failures.length && "Turns failed", warnings && counted(warnings, "warning")].filter(Boolean).join(", ");
  const tone = errors || failures.length ? "bad" : warnings ? "warn" : "good";
  const item = ({ severity, tab, cell, message }) =>
    element("li", {}, element("code", {}, cell ? `${tab}!${cell}` : "File"), element("span", { dir: "auto" }, severity === "error" ? "" : "Warning: ", message));
  const failure = ({ cell, message }) =>
    element("li", {}, element("code", {}, cell || "No cell"), element("span", { dir: "auto" }, `A visitor’s turn failed. ${message} `, link({ screen: "inbox", tray: "failed" }, "See it in the inbox")));
  byId("health").className = `pill ${tone}`;
  redraw(byId("health"), tally, () => [tally || "No problems"]);
  Object.assign(panel, { hidden: !tally, className: tone });
  panel.firstElementChild.textContent = errors ? "The sheet as saved cannot run, so the last good version is still in use." : "The sheet runs, but check these cells.";
  redraw(panel.lastElementChild, [failures, problems], () => [...failures.map(failure), ...problems.map(item)]);
}

function showStatus(status) {
  showProblems(status);
  byId("title").textContent = status.title;
  for (const tab of tabs) {
    const number = status.badges[tab.dataset.screen];
    redraw(tab.lastElementChild, number, () => (number ? [number.toLocaleString()] : []));
    tab.hidden = "hiddenAtZero" in tab.dataset && !number && tab.ariaCurrent !== "true";
  }
  for (const screen of screens.values()) screen.onStatus?.(status);
  const { waiting } = status.badges;
  document.title = `${waiting ? `(${waiting}) ` : ""}Studio · ${status.title}`;
}

const screenAt = ({ screen, session }) => (session ? reading : screens.get(screen));

// Reads what the screen shows, and shows it unless a later refresh has begun.
async function refresh() {
  const number = ++refreshes;
  const here = place();
  const screen = screenAt(here);
  const isDue = Date.now() >= freshUntil;
  try {
    const [status, data] = await Promise.all([read("api/studio/status"), isDue && screen.load(here)]);
    const rows = status.version === sheet.version ? sheet.rows : await read("api/studio/rows");
    if (number !== refreshes) return;
    Object.assign(sheet, { version: status.version, rows });
    showStatus(status);
    if (!isDue) return;
    freshUntil = Date.now() + (screen.seconds ?? 0) * 1000;
    screen.show(data, here);
    if (screen.beside?.includes("graph")) graph.load(status.version, data?.edits ? { session: data.session, edits: data.edits } : {});
  } catch (failure) {
    if (failure.code === "token_needed") return location.reload();
    if (!failure.code) throw failure;
    if (number !== refreshes) return;
    if (!failure.mayPass) return complain(failure.message);
    byId("health").className = "pill bad";
    redraw(byId("health"), failure.code, () => [failure.code === "offline" ? "Server stopped" : "Store unavailable"]);
  }
}

function refreshNow() {
  freshUntil = 0;
  return refresh();
}

function enter() {
  const here = place();
  if (!screens.has(here.screen)) return go({}, { replace: true });
  const screen = screenAt(here);
  for (const [name, each] of [...screens, ["reading", reading]]) byId(name).hidden = each !== screen;
  for (const name of ["graph", "inspector"]) byId(name).hidden = !screen.beside?.includes(name);
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.screen === here.screen;
  complain("");
  graph.wear(() => {});
  graph.point(here.point ?? here.row);
  screen.enter?.(here);
  refreshNow();
}

for (const tab of tabs) tab.onclick = () => go({ screen: tab.dataset.screen });
byId("reload").onclick = () => act("api/studio/reload");
byId("sign-out").onclick = async () => {
  // The refresh that follows finds the token gone, and shows the page for signing in.
  if (await act("api/studio/sign-out")) reading.drafts.keep({});
};
byId("share").onclick = () => byId("sharing").showModal();
byId("link").value = new URL(".", location);
byId("snippet").value = `<script src="${new URL("embed.js", location)}" defer></script>`;
for (const id of ["link", "snippet"]) byId(id).onfocus = (event) => event.target.select();
// Until now, pressing one would have done nothing.
for (const button of [...tabs, ...["reload", "share", "sign-out"].map(byId)]) button.disabled = false;

// A token in the address has done its work, and must not be copied along with it.
history.replaceState(null, "", location.pathname + location.search);
// A tab that is pressed meanwhile changes the address, which is read afterwards.
await Promise.all(tabs.map(async ({ dataset: { screen } }) => screens.set(screen, await import(`./studio_${screen}.js`))));
addEventListener("popstate", enter);
addEventListener("refresh", refreshNow);
enter();
for (;;) {
  await pause(document.hidden ? 5 : 1);
  await refresh();
}
