// The inbox's lessons, and the two ways to get them into the sheet.
import { byId, element, redraw } from "./dom.js";
import { act, conversationLink, rowLabel } from "./studio_frame.js";

const STATES = { waiting: ["Not in the sheet yet", "warn"], "in the sheet": ["In the sheet", "good"], gone: ["Its condition has gone", "bad"] };

const showNotes = (notes) => byId("inbox-notes").replaceChildren(...notes.map((note) => element("li", { dir: "auto" }, note)));

export function forgetSteps() {
  showNotes([]);
  byId("inbox-steps").replaceChildren();
}

function move(path, ids) {
  forgetSteps();
  return act(`api/studio/inbox/${path}`, { body: { ids } });
}

function lesson({ id, session, node, text, condition, state }) {
  const [label, tone] = STATES[state];
  const about = element("p", { className: "hint" }, "means ", element("b", { dir: "auto" }, condition), ` at ${rowLabel(node)} · `, conversationLink(session, "Conversation"));
  return element(
    "div",
    { className: "lesson" },
    element("div", {}, element("p", { dir: "auto" }, text), about),
    element("span", { className: `pill ${tone}` }, label),
    element("button", { className: "quiet", title: "Put the message back in the inbox", onclick: () => move("reopen", [id]) }, "Remove"),
  );
}

export function showLessons(lessons) {
  const learnt = lessons.filter((each) => each.state === "in the sheet").map((each) => each.id);
  Object.assign(byId("inbox-clear"), { hidden: !learnt.length, onclick: () => move("clear", learnt) });
  const none = element("p", { className: "hint" }, "No lessons yet. Under Misunderstood, click what a message meant.");
  redraw(byId("inbox-list"), lessons, () => (lessons.length ? lessons.map(lesson) : [none]));
}

// navigator.clipboard is missing from pages served over plain HTTP.
function copy(text, button) {
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
    button.textContent = "Copied";
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

function step({ instruction, shown, pasted }) {
  if (!pasted) return element("li", {}, instruction);
  const rows = shown.map((row) => element("tr", {}, ...row.map((text) => element("td", { dir: "auto" }, text))));
  const button = element("button", { onclick: () => copy(pasted, button) }, "Copy");
  return element("li", {}, instruction, button, element("table", {}, ...rows));
}

async function prepared(button, path) {
  forgetSteps();
  button.disabled = true;
  const response = await act(`api/studio/inbox/${path}`, { method: "GET" });
  button.disabled = false;
  return response;
}

byId("inbox-paste").onclick = async ({ target }) => {
  const response = await prepared(target, "cells");
  if (!response) return;
  const { steps, notes } = await response.json();
  showNotes([steps.length ? "Follow the steps in order. Click each cell once before you paste, and then press Reload here." : "The sheet has all of these already.", ...notes]);
  byId("inbox-steps").replaceChildren(...steps.map(step));
};

byId("inbox-download").onclick = async ({ target }) => {
  const response = await prepared(target, "workbook");
  if (!response) return;
  const { name, notes } = JSON.parse(decodeURIComponent(response.headers.get("About-Copy")));
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  showNotes(["The changed cells are green. Look them over, and then save the copy in place of your sheet.", ...notes]);
};
