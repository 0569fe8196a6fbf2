import { read } from "./api.js";
import { byId, element, redraw } from "./dom.js";
import { graph, refresh, rowButton, rowPlace } from "./studio_frame.js";

export const beside = ["graph"];
export const seconds = 10;
export const load = () => read(`api/studio/counts?with_tries=${byId("with-tries").checked}`);

export function show(counts) {
  const rows = counts.rows.map((row) => ({ ...row, misunderstood: row.asked_again + row.no_match }));
  const total = Object.values(counts.statuses).reduce((sum, number) => sum + number, 0);
  const finished = counts.statuses.finished ?? 0;
  const totals = { conversations: total, finished, unfinished: total - finished };
  const figure = ([name, number]) => element("div", {}, element("dt", {}, name), element("dd", {}, number.toLocaleString()));
  const cell = (number, className) => element("td", {}, element("span", { className: number ? className : "hint" }, number.toLocaleString()));
  const line = (row) => {
    const name = rowButton(row.node);
    const place = element("span", { className: "hint" }, ` ${rowPlace(row.node)}`);
    return element("tr", {}, element("th", { scope: "row" }, name, place), cell(row.conversations, ""), cell(row.stopped, "pill warn"), cell(row.misunderstood, "pill bad"));
  };
  const trouble = (row) => row.stopped + row.misunderstood;
  const worstFirst = rows.filter((row) => row.visits).sort((a, b) => trouble(b) - trouble(a));
  redraw(byId("totals"), totals, () => Object.entries(totals).map(figure));
  redraw(byId("row-counts"), worstFirst, () => worstFirst.slice(0, 500).map(line));
  graph.showCounts(rows);
}

byId("with-tries").onchange = refresh;
