import { byId, counted, element, redraw } from "./dom.js";
import { graph, rowButton, rowLabel, rowPlace } from "./studio_frame.js";

const LONGEST_UNFOLDED = 80;
const KINDS = { thought: "Thought: ", failure: "Failed: ", unanswered: "Not in the documents: " };

function variable([name, value]) {
  const text = JSON.stringify(value);
  const summary = Array.isArray(value) ? counted(value.length, "item") : `${text.slice(0, 20)}…`;
  const folded = () => element("details", {}, element("summary", {}, summary), JSON.stringify(value, null, 1));
  const shown = text.length > LONGEST_UNFOLDED ? folded() : text;
  return element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, shown));
}

function step({ kind, node, detail, to }) {
  if (kind === "row") return element("li", { className: "step row" }, rowButton(node));
  const text = element("span", { dir: "auto" }, (KINDS[kind] ?? "") + detail);
  return element("li", { className: `step ${kind}` }, text, kind === "branch" && to !== node && element("b", {}, ` →\u00a0${rowLabel(to)}`));
}

function turn({ turn: number, steps, said }) {
  const heading = said ? element("q", { dir: "auto" }, said) : number === 1 ? "Opening" : "The agent went on";
  return element("li", { className: "turn" }, element("h3", {}, heading), element("ol", {}, ...steps.map(step)));
}

// Shows one conversation's variables, reasons and path, or none.
export function inspect({ variables = {}, turns = [], messages = [], waiting_at } = {}) {
  const said = new Map(messages.filter(({ speaker }) => speaker === "user").map((message) => [message.turn, message.text]));
  const newestFirst = turns.map((each) => ({ ...each, said: said.get(each.turn) })).reverse();
  const steps = turns.flatMap((each) => each.steps);
  redraw(byId("variables"), variables, () => Object.entries(variables).map(variable));
  redraw(byId("turns"), [newestFirst, turns.map(({ steps }) => steps.map(({ node }) => [rowLabel(node), rowPlace(node)]))], () => newestFirst.map(turn));
  graph.showPath(steps, waiting_at ?? steps.findLast(({ kind }) => kind === "row")?.node);
}
