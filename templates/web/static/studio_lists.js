import { byId, counted, element, redraw } from "./dom.js";

const VIA = { studio: "tried here", terminal: "terminal", openai: "chat app" };
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function statusPill(status, pill = element("span")) {
  const tone = { finished: "good", "with a person": "warn" }[status] ?? "";
  return Object.assign(pill, { className: `pill ${tone}`, textContent: status });
}

export function showConversations(conversations, hint, onOpen) {
  const item = ({ session, preview, status, waiting_at, updated, via }) => {
    const facts = [when.format(updated * 1000), waiting_at && `at ${waiting_at}`, VIA[via]].filter(Boolean).join(" · ");
    const parts = [element("b", { dir: "auto" }, preview || "(said nothing)"), statusPill(status), element("span", { className: "hint" }, facts)];
    return element("li", {}, element("button", { onclick: () => onOpen(session) }, ...parts));
  };
  redraw(byId("conversations"), conversations, () => conversations.map(item));
  byId("list-hint").textContent = hint;
}

export function showCounts(graph, counts) {
  const rows = counts.rows.map((row) => ({ ...row, misunderstood: row.asked_again + row.no_match }));
  const total = Object.values(counts.statuses).reduce((sum, number) => sum + number, 0);
  const finished = counts.statuses.finished ?? 0;
  const totals = { conversations: total, finished, unfinished: total - finished };
  const figure = ([name, number]) => element("div", {}, element("dt", {}, name), element("dd", {}, number.toLocaleString()));
  const cell = (number, className) => element("td", {}, element("span", { className: number ? className : "hint" }, number.toLocaleString()));
  const line = (row) => {
    const name = element("button", { className: "row", dir: "auto", onclick: () => graph.point(row.node) }, row.node);
    const place = element("span", { className: "hint" }, row.tab ? ` ${row.tab}, row ${row.row}` : " not in the sheet");
    return element("tr", {}, element("th", { scope: "row" }, name, place), cell(row.conversations, ""), cell(row.stopped, "pill warn"), cell(row.misunderstood, "pill bad"));
  };
  const trouble = (row) => row.stopped + row.misunderstood;
  const worstFirst = rows.filter((row) => row.visits).sort((a, b) => trouble(b) - trouble(a));
  redraw(byId("totals"), totals, () => Object.entries(totals).map(figure));
  redraw(byId("row-counts"), worstFirst, () => worstFirst.slice(0, 500).map(line));
  graph.showCounts(rows);
}

export function showProblems({ problems, errors, warnings }) {
  const panel = byId("problems");
  const tally = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")].filter(Boolean).join(", ");
  const tone = errors ? "bad" : warnings ? "warn" : "good";
  const item = ({ severity, tab, cell, message }) =>
    element("li", {}, element("code", {}, cell ? `${tab}!${cell}` : "File"), element("span", { dir: "auto" }, severity === "error" ? "" : "Warning: ", message));
  byId("health").className = `pill ${tone}`;
  redraw(byId("health"), tally, () => [tally || "No problems"]);
  Object.assign(panel, { hidden: !tally, className: tone });
  panel.firstElementChild.textContent = errors ? "The sheet as saved cannot run, so the last good version is still in use." : "The sheet runs, but check these cells.";
  redraw(panel.lastElementChild, problems, () => problems.map(item));
}
