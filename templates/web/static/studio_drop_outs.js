import { read } from "./api.js";
import { byId, element, redraw } from "./dom.js";
import { go, graph, link, place, rowButton, rowLabel, rowPlace, sheet } from "./studio_frame.js";

const MOST_ROWS = 500;

export const beside = ["graph"];
export const seconds = 2;
export const enter = ({ tries }) => (byId("with-tries").checked = Boolean(tries));
export const load = ({ tries }) => read(`api/studio/counts?with_tries=${Boolean(tries)}`);

const figure = ([name, number]) => element("div", {}, element("dt", {}, name), element("dd", {}, number.toLocaleString()));

function cell(number, to, className, meaning) {
  if (!number) return element("td", { className: "hint" }, "0");
  const text = number.toLocaleString();
  return element("td", {}, Object.assign(link(to, text), { className, ariaLabel: `${text} ${meaning} ${rowLabel(to.row)}` }));
}

function line({ node, reached, left, talking, misunderstood, "with a person": withPerson }, tries) {
  const those = { screen: "conversations", row: node, via: tries ? "" : "visitors" };
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, rowButton(node), element("span", { className: "hint" }, ` ${rowPlace(node)}`)),
    cell(reached, those, "", "reached"),
    cell(left, { ...those, status: "left" }, "pill warn", "left at"),
    cell(talking + withPerson, { ...those, status: withPerson ? "with a person" : "talking" }, "", "still at"),
    cell(misunderstood, { screen: "inbox", row: node }, "pill bad", "misunderstood at"),
  );
}

export function show({ totals, rows, is_whole }, { tries }) {
  const present = totals.talking + totals["with a person"];
  const figures = { conversations: totals.finished + totals.left + present, finished: totals.finished, left: totals.left, "still there": present };
  const trouble = (row) => row.left + row.misunderstood;
  const order = new Map(Object.keys(sheet.rows).map((id, index) => [id, index]));
  const position = ({ node }) => order.get(node) ?? order.size;
  const worstFirst = rows.toSorted((a, b) => trouble(b) - trouble(a) || position(a) - position(b)).slice(0, MOST_ROWS);
  byId("uncounted").hidden = is_whole;
  byId("tries").textContent = `(${totals.tries.toLocaleString()})`;
  redraw(byId("totals"), figures, () => Object.entries(figures).map(figure));
  redraw(byId("row-counts"), [worstFirst, tries, sheet.version], () => worstFirst.map((row) => line(row, tries)));
  graph.showCounts(rows);
}

byId("with-tries").onchange = ({ target }) => go({ ...place(), tries: target.checked && "yes" }, { replace: true });
