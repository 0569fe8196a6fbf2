"use strict";
const byId = (id) => document.getElementById(id);
const view = byId("view");
const svg = view.querySelector("svg");
const whole = { width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height };
const rows = new Map(JSON.parse(byId("rows").textContent).map((row) => [row.id, row]));
const boxes = new Map([...svg.querySelectorAll("[data-node]")].map((box) => [box.dataset.node, box]));
const camera = { x: 0, y: 0, scale: 1 };
let chosen = null;

// Moving about

function show() {
  const width = view.clientWidth / camera.scale;
  const height = view.clientHeight / camera.scale;
  svg.setAttribute("viewBox", `${camera.x - width / 2} ${camera.y - height / 2} ${width} ${height}`);
}

const fittingScale = () => Math.min(view.clientWidth / whole.width, view.clientHeight / whole.height, 1.5);

function fit() {
  Object.assign(camera, { x: whole.width / 2, y: whole.height / 2, scale: fittingScale() });
  show();
}

function pan(right, down) {
  camera.x = Math.max(0, Math.min(whole.width, camera.x + right / camera.scale));
  camera.y = Math.max(0, Math.min(whole.height, camera.y + down / camera.scale));
  show();
}

function offCentre(x, y) {
  const frame = view.getBoundingClientRect();
  return [x - frame.left - frame.width / 2, y - frame.top - frame.height / 2];
}

function zoom(factor, [right, down] = [0, 0]) {
  const before = camera.scale;
  camera.scale = Math.max(fittingScale() / 2, Math.min(6, before * factor));
  const growth = camera.scale / before - 1;
  pan(right * growth, down * growth);
}

function bringIntoView(box) {
  const frame = view.getBoundingClientRect();
  const at = box.getBoundingClientRect();
  const inside = at.left >= frame.left && at.right <= frame.right && at.top >= frame.top && at.bottom <= frame.bottom;
  if (inside && camera.scale >= 0.7) return;
  pan(...offCentre(at.left + at.width / 2, at.top + at.height / 2));
  zoom(Math.max(1, 1 / camera.scale));
}

const pointers = new Map();
let dragged = 0;
view.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  pointers.set(event.pointerId, event);
  dragged = 0;
});
addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((each) => each !== last);
  pointers.set(event.pointerId, event);
  dragged += apart(event, last);
  if (other) zoom(apart(event, other) / (apart(last, other) || 1), offCentre(other.clientX, other.clientY));
  else pan(last.clientX - event.clientX, last.clientY - event.clientY);
});
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, (event) => pointers.delete(event.pointerId));
view.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), offCentre(event.clientX, event.clientY));
}, { passive: false });
byId("in").onclick = () => zoom(1.3);
byId("out").onclick = () => zoom(1 / 1.3);
byId("fit").onclick = fit;

// One row

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto" });
}

function branchItem(branch) {
  const item = document.createElement("li");
  const target = element(branch.opens ? "button" : "span", branch.to);
  if (branch.opens) target.onclick = () => follow(branch.opens);
  const condition = ["rule", "words"].includes(branch.kind) ? branch.condition : "";
  item.append(element("small", `${branch.kind} · ${branch.cell}`), element("span", condition), " → ", target);
  if (branch.examples.length) item.append(element("small", `examples:\n${branch.examples.join("\n")}`));
  return item;
}

function choose(id) {
  const row = rows.get(id);
  chosen = row ? id : null;
  byId("row").hidden = !row;
  svg.classList.toggle("choosing", Boolean(row));
  for (const [other, box] of boxes) box.classList.toggle("chosen", other === id);
  for (const line of svg.querySelectorAll("[data-from]")) {
    line.classList.toggle("near", line.dataset.from === id || line.dataset.to === id);
  }
  show();
  if (!row) return;
  byId("name").textContent = row.name;
  byId("place").textContent = `${row.tab}, row ${row.row}`;
  byId("cells").replaceChildren(
    ...row.cells.flatMap(([column, cell, text]) => [element("dt", `${column} · ${cell}`), element("dd", text)]),
  );
  byId("branches").replaceChildren(...row.branches.map(branchItem));
  byId("branches-heading").hidden = !row.branches.length;
  bringIntoView(boxes.get(id));
}

function follow(id) {
  choose(id);
  boxes.get(id)?.focus({ preventScroll: true });
}

for (const [id, box] of boxes) {
  box.setAttribute("tabindex", "0");
  box.setAttribute("role", "button");
  box.addEventListener("focus", () => box.matches(":focus-visible") && bringIntoView(box));
  box.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && choose(id));
}
view.addEventListener("click", (event) => {
  const target = event.target.closest("[data-node], [data-jump]");
  if (dragged < 5) choose(target?.dataset.node ?? target?.dataset.jump);
});
byId("close").onclick = () => choose(null);

// Search

const plain = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();
const searchable = [...rows.values()].map((row) => {
  const branches = row.branches.flatMap((branch) => [branch.condition, ...branch.examples]);
  return [row, plain([row.name, ...row.cells.map((cell) => cell[2]), ...branches].join("\n"))];
});
let matches = [];

function search() {
  const wanted = plain(byId("search").value.trim());
  const named = (row) => Number(plain(row.name) === wanted) + Number(plain(row.name).includes(wanted));
  const found = searchable.filter(([, text]) => wanted && text.includes(wanted)).map(([row]) => row);
  matches = found.sort((a, b) => named(b) - named(a)).map((row) => row.id);
  svg.classList.toggle("searching", Boolean(wanted));
  for (const [id, box] of boxes) box.classList.toggle("match", matches.includes(id));
  byId("found").value = wanted ? `${matches.length || "No"} row${matches.length === 1 ? "" : "s"}` : "";
  position = -1;
}

let position = -1;
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !matches.length) return;
  position = (event.shiftKey ? Math.max(position, 0) - 1 + matches.length : position + 1) % matches.length;
  byId("found").value = `${position + 1} of ${matches.length}`;
  choose(matches[position]);
});

// Keys

const keys = {
  "/": () => (byId("search").focus(), byId("search").select()),
  "+": () => zoom(1.3),
  "=": () => zoom(1.3),
  "-": () => zoom(1 / 1.3),
  0: fit,
  ArrowLeft: () => pan(-80, 0),
  ArrowRight: () => pan(80, 0),
  ArrowUp: () => pan(0, -80),
  ArrowDown: () => pan(0, 80),
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    byId("search").value = "";
    search();
    (boxes.get(chosen) ?? view).focus({ preventScroll: true });
    choose(null);
  } else if (keys[event.key] && !event.target.closest("input, aside") && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    keys[event.key]();
  }
});

// Otherwise the picture's title would pop up wherever the pointer rests.
svg.querySelector(":scope > title").remove();
new ResizeObserver(show).observe(view);
fit();
