// The address holds the `tray`, whether it is the author's own `tries`, and the one `row` to show.
import { read } from "./api.js";
import { byId, counted, element, redraw } from "./dom.js";
import { act, conversationLink, go, graph, link, place, refresh, rowLabel, rowPlace, when } from "./studio_frame.js";
import { forgetSteps, showLessons } from "./studio_lessons.js";

const TRAYS = { misunderstood: "Misunderstood", unanswered: "Unanswered", failed: "Failed", taught: "Lessons" };
const EMPTY = {
  misunderstood: "No misunderstood messages.",
  unanswered: "No questions that the documents did not answer.",
  failed: "No failed turns.",
};
const KINDS = { "no match": "No condition fitted", "asked again": "Asked again", "asked back": "Asked which was meant", doubtful: "Unsure", unanswered: "Not in the documents" };
const PAGE = 20;
const MOST_BUTTONS = 4;
// What the author has changed a message to, and which groups are open, outlast a redraw.
const drafts = new Map();
const opened = new Set();
let limit = PAGE;

export const beside = ["graph"];
export const seconds = 5;

export function load({ tray, tries, row = "" }) {
  return read(`api/studio/inbox?${new URLSearchParams({ tray: tray in TRAYS ? tray : "misunderstood", tries: Boolean(tries), row, limit })}`);
}

export function enter({ tries }) {
  byId("inbox-tries").checked = Boolean(tries);
  byId("inbox-done").replaceChildren();
  limit = PAGE;
  forgetSteps();
}

async function putAway(path, body, told) {
  if (!(await act(`api/studio/inbox/${path}`, { body }))) return;
  const onclick = async () => (await act("api/studio/inbox/reopen", { body: { ids: body.ids } })) && byId("inbox-done").replaceChildren();
  byId("inbox-done").replaceChildren(told, element("button", { onclick }, "Undo"));
  // The control that had the focus is about to go.
  byId("inbox-list").parentElement.focus({ preventScroll: true });
}

function teaching({ likely, chosen: own }, meanings, chosen, teach) {
  const rank = ({ condition }) => (condition === chosen ? -1 : likely.includes(condition) ? likely.indexOf(condition) : likely.length);
  const ranked = meanings.toSorted((a, b) => rank(a) - rank(b));
  const cut = ranked.length > MOST_BUTTONS ? MOST_BUTTONS - 1 : MOST_BUTTONS;
  const button = (meaning) => {
    const isChosen = meaning.condition === chosen;
    return element("button", { className: isChosen ? "primary" : "", dir: "auto", onclick: () => teach(meaning) }, meaning.condition, isChosen && (own ? " (visitor’s choice)" : " (chosen for one like it)"));
  };
  const rest = ranked.slice(cut);
  const options = ["Another…", ...rest.map((each) => each.condition)].map((text) => element("option", {}, text));
  const onchange = ({ target }) => {
    const meaning = rest[target.selectedIndex - 1];
    target.selectedIndex = 0;
    teach(meaning);
  };
  return [element("span", { className: "hint" }, "It meant:"), ...ranked.slice(0, cut).map(button), rest.length > 0 && element("select", { ariaLabel: "Another meaning", onchange }, ...options)];
}

// `ids` are all the items that are put away with it, its own first.
function wording(item, { node, meanings }, ids = item.ids, chosen = item.chosen) {
  const isFailure = item.kind === "failed";
  const canTeach = meanings.length > 0 && !isFailure;
  const text = canTeach
    ? element("textarea", { rows: 1, dir: "auto", ariaLabel: "The message, as it will be taught", value: drafts.get(item.id) ?? item.message, oninput: () => drafts.set(item.id, text.value) })
    : element("p", { className: "said", dir: "auto" }, isFailure ? item.detail : item.message);
  const teach = (meaning) => putAway("teach", { ids, text: text.value, ...meaning }, `Added to Lessons, as an example of “${meaning.condition}”.`);
  const what = isFailure ? item.message && `After “${item.message}”` : [KINDS[item.kind], item.detail].filter(Boolean).join(": ");
  const facts = [
    what && element("bdi", {}, what),
    item.cell && element("button", { className: "row", title: "Show it in the graph", onclick: () => graph.point(node) }, element("code", {}, item.cell)),
    item.session ? conversationLink(item.session, `Conversation of ${when(item.time)}`) : `In an opening turn, ${when(item.time)}`,
  ];
  const dismiss = element("button", { className: "quiet dismiss", onclick: () => putAway("dismiss", { ids }, `Dismissed ${counted(ids.length, isFailure ? "failed turn" : "message")}.`) }, "Dismiss");
  return element(
    "div",
    { className: "wording" },
    text,
    dismiss,
    element("p", { className: "hint" }, ...facts.filter(Boolean).flatMap((each) => [" · ", each]).slice(1)),
    canTeach && element("p", { className: "actions" }, ...teaching(item, meanings, chosen, teach)),
  );
}

function group({ size, chosen, ids, wordings: [first, ...others] }, pile) {
  const ontoggle = ({ target }) => opened[target.open ? "add" : "delete"](first.id);
  const summary = element("summary", {}, `${size - first.ids.length} more like it`);
  return element(
    "li",
    { className: "group" },
    element("span", { className: "pill" }, `${size}×`),
    wording(first, pile, ids, first.chosen || chosen),
    others.length > 0 && element("details", { open: opened.has(first.id), ontoggle }, summary, ...others.map((each) => wording(each, pile))),
  );
}

function pile(shown, here) {
  const { node, size, groups, more } = shown;
  const onclick = () => {
    limit = Math.min(limit + PAGE, 1000);
    refresh();
  };
  const label = `${more.toLocaleString()} more`;
  const rest = here.row || !node ? element("button", { onclick }, label) : link({ ...here, row: node }, `${label} at this row`);
  const heading = node ? [element("bdi", {}, rowLabel(node)), element("span", { className: "hint" }, `${rowPlace(node)} · ${counted(size, here.tray === "failed" ? "turn" : "message")}`)] : ["No one row"];
  return element("section", { className: "pile" }, element("h2", {}, ...heading), element("ul", {}, ...groups.map((each) => group(each, shown))), more > 0 && element("p", { className: "hint" }, rest));
}

function piles([{ rows, is_cut, trouble }, here]) {
  const hint = (...children) => element("p", { className: "hint" }, ...children);
  return [
    here.row && hint("Only the row ", element("b", { dir: "auto" }, rowLabel(here.row)), ". ", link({ ...here, row: "" }, "Show all rows"), " · ", link({ screen: "conversations", status: "misunderstood", row: here.row }, "List its conversations")),
    rows.some((each) => each.meanings.length) && here.tray !== "failed" && hint("Click what a message meant. First take any personal details out of its text."),
    trouble && hint(`Only exact repeats are grouped. ${trouble}`),
    ...rows.map((each) => pile(each, here)),
    rows.length === 0 && hint(EMPTY[here.tray]),
    is_cut && hint("These are the newest 1,000. Export has them all."),
  ].filter(Boolean);
}

export function show({ counts, most, ...data }, at) {
  const here = { ...at, tray: at.tray in TRAYS ? at.tray : "misunderstood" };
  const number = (value) => (value ? ` ${value >= most ? `${most - 1}+` : value}` : "");
  const tab = ([tray, title]) => {
    const total = tray === "taught" ? counts.visitors[tray] + counts.tries[tray] : counts[here.tries ? "tries" : "visitors"][tray];
    return Object.assign(link({ screen: "inbox", tray, tries: here.tries }, title + number(total)), { ariaCurrent: tray === here.tray });
  };
  redraw(byId("trays"), [counts, here], () => Object.entries(TRAYS).map(tab));
  byId("inbox-tries-label").textContent = `My own tries${number(counts.tries[here.tray])}`;
  byId("inbox-own").hidden = Boolean(data.lessons);
  byId("inbox-handover").hidden = !data.lessons?.length;
  if (data.lessons) return showLessons(data.lessons);
  // New messages wait while the author is typing or choosing.
  if (!document.activeElement.matches("#inbox-list :is(textarea, select)")) redraw(byId("inbox-list"), [data, here], piles);
}

byId("inbox-tries").onchange = ({ target }) => go({ ...place(), tries: target.checked && "yes" });
