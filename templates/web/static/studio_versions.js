import { read } from "./api.js";
import { byId, element, redraw } from "./dom.js";
import { act, link, when } from "./studio_frame.js";
import { replay } from "./studio_replay.js";
import { tryVersion } from "./studio_trial.js";

const OPEN_AT_FIRST = 3;
const path = (number, part) => `api/studio/versions/${number}/${part}`;
// By version, so that a card keeps what has been opened in it when its figures change.
const changeLists = new Map();

export const seconds = 2;
export const load = ({ before }) => read(`api/studio/versions${before ? `?before=${encodeURIComponent(before)}` : ""}`);

function changeTable({ cells, has_more }) {
  if (!cells.length) return [element("p", { className: "hint" }, "No cell has other text: rows, columns or formats differ.")];
  const text = (tag, className, content) => element("td", { dir: "auto" }, content && element(tag, { className }, content));
  const line = ({ cell, header, before, after, is_removed }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, element("b", {}, cell), element("span", { className: "hint" }, ` ${header}${is_removed ? ", removed" : ""}`)),
      text("del", "bad", before),
      text("ins", "good", after),
    );
  const head = element("tr", {}, ...["Cell", "Before", "After"].map((name) => element("th", {}, name)));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...cells.map(line)));
  return has_more ? [table, element("p", { className: "hint" }, "More cells changed than are shown here.")] : [table];
}

function changeList({ number, tabs }, isOpen, canCompare) {
  if (number === 1) return element("p", { className: "hint" }, "The first save that was served.");
  const title = tabs.length ? `Changed in ${tabs.join(", ")}` : "No cell changed";
  if (!canCompare) return element("p", { className: "hint", dir: "auto" }, `${title}. The workbooks to compare are no longer kept.`);
  if (!changeLists.has(number)) {
    const details = element("details", { open: isOpen }, element("summary", { dir: "auto" }, title));
    details.ontoggle = async () => {
      if (!details.open || details.querySelector("table")) return;
      const failed = (failure) => [element("p", { className: "hint" }, failure.message)];
      details.replaceChildren(details.firstChild, ...(await read(path(number, "changes")).then(changeTable, failed)));
    };
    changeLists.set(number, details);
  }
  return changeLists.get(number);
}

function figures({ begun, finished, left, there, misunderstood }) {
  const figure = (name, text) => element("div", {}, element("dt", {}, name), element("dd", {}, text));
  const share = ([name, number]) => figure(name, `${number.toLocaleString()} (${Math.round((100 * number) / begun)}%)`);
  const shares = begun ? Object.entries({ finished, left, ...(there && { "still there": there }), misunderstood }) : [];
  return element("dl", {}, figure(begun === 1 ? "conversation" : "conversations", begun.toLocaleString()), ...shares.map(share));
}

function actions({ number, is_kept }, { live, file, can_choose, versions }) {
  if (!is_kept) return [];
  const button = (text, onclick, className = "") => element("button", { className, ariaLabel: `${text}: version ${number}`, onclick }, text);
  const discard = () => confirm(`Delete the workbook of version ${number}? You cannot go back to it afterwards.`) && act(path(number, "workbook"), { method: "DELETE" });
  const isOther = can_choose && number !== live;
  return [
    (can_choose || number === file) && button("Replay", () => replay(number)),
    isOther && button("Try it", () => tryVersion(number)),
    isOther && button(number > live ? "Publish" : "Go back to this", () => act(path(number, "live")), number === file ? "primary" : ""),
    can_choose && element("a", { className: "button quiet", href: path(number, "workbook"), download: "", ariaLabel: `Download: version ${number}` }, "Download"),
    ![live, file, versions[0].number].includes(number) && button("Delete", discard, "quiet"),
  ];
}

function card(version, index, data) {
  const { number, saved, is_kept } = version;
  const pill = (className, text) => element("span", { className: `pill ${className}` }, text);
  const isDraft = data.uses_drafts && number === data.file && number > data.live;
  const head = element(
    "div",
    { className: "version-head" },
    element("h3", {}, `Version ${number}`),
    number === data.live && pill("good", "Live"),
    isDraft && pill("warn", "Draft"),
    number === data.file && pill("", "In your file"),
    element("span", { className: "hint" }, when(saved)),
    element("span", { className: "version-actions" }, ...actions(version, data)),
  );
  const canCompare = is_kept && data.versions[index + 1]?.is_kept !== false;
  return element("li", { className: "version", id: `version-${number}` }, head, figures(version), changeList(version, index < OPEN_AT_FIRST, canCompare));
}

export function show(data, { before }) {
  byId("uses-drafts").checked = data.uses_drafts;
  byId("drafts-choice").hidden = !data.can_choose;
  byId("python-versions").hidden = data.can_choose;
  redraw(byId("version-list"), data, () => data.versions.map((version, index) => card(version, index, data)));
  const oldest = data.versions.at(-1)?.number;
  redraw(byId("other-versions"), [before, oldest], () => [
    ...(before ? [link({ screen: "versions" }, "Newest versions"), " "] : []),
    ...(oldest > 1 ? [link({ screen: "versions", before: oldest }, "Older versions")] : []),
  ]);
}

const notice = element("p", { id: "version-notice", className: "notice state", role: "status" });
byId("trouble").after(notice);

// On every screen, since what the author sees there is then not what their file says.
export function onStatus({ version_notice }) {
  redraw(notice, version_notice, (text) => (text ? [`${text} `, link({ screen: "versions" }, "See the versions")] : []));
}

byId("uses-drafts").onchange = ({ target }) => act("api/studio/versions/drafts", { body: { is_on: target.checked } });
