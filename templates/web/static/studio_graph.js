import { read } from "./api.js";
import { byId, element } from "./dom.js";

const SMALLEST_READABLE = 0.72;

function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export class Graph {
  constructor() {
    Object.assign(this, { canvas: byId("canvas"), boxes: new Map(), rows: {}, look: () => {} });
    byId("zoom-in").onclick = () => this.zoom(this.scale * 1.25);
    byId("zoom-out").onclick = () => this.zoom(this.scale / 1.25);
    byId("zoom-fit").onclick = () => this.svg && this.zoom(Math.min(this.fitting("Width"), this.fitting("Height")));
    new ResizeObserver(() => this.reveal(this.shownRow)).observe(this.canvas);
    this.canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) {
        this.canvas.scrollBy({ left: -event.movementX, top: -event.movementY, behavior: "instant" });
      }
    });
  }

  fitting(side) {
    return Math.min(1.1, (this.canvas[`client${side}`] - 1) / this.svg.viewBox.baseVal[side.toLowerCase()]);
  }

  // `changed` names a conversation that has changed its own rows, if one is being shown.
  async load(version, changed) {
    const path = `api/studio/graph?${new URLSearchParams({ version, ...changed })}`;
    if (path === this.path) return;
    this.path = path;
    const picture = await read(path).catch(() => null);
    if (path !== this.path) return;
    // The next refresh asks again.
    if (!picture) return void (this.path = null);
    this.rows = picture.rows;
    this.put(picture.svg, picture.trouble);
    this.boxes = new Map([...this.canvas.querySelectorAll("[data-node]")].map((box) => [box.dataset.node, box]));
    this.shownRow = null;
    this.look();
    this.reveal(this.pointed);
  }

  put(source, trouble) {
    this.svg = null;
    if (!source) return this.canvas.replaceChildren(element("p", { className: "hint" }, trouble));
    // The page's policy allows no style element, so the picture's fonts go in by another door.
    const [style, fonts] = source.match(/<style>(.*?)<\/style>/s);
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(fonts);
    document.adoptedStyleSheets = [sheet];
    this.svg = new DOMParser().parseFromString(source.replace(style, ""), "image/svg+xml").documentElement;
    this.svg.querySelector(":scope > title").remove();
    this.canvas.replaceChildren(this.svg);
    this.zoom(this.scale ?? Math.max(SMALLEST_READABLE, this.fitting("Width")));
  }

  zoom(scale) {
    if (!this.svg) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.canvas;
    const before = this.scale ?? scale;
    this.scale = Math.max(0.02, Math.min(3, scale));
    for (const side of ["width", "height"]) this.svg.setAttribute(side, this.svg.viewBox.baseVal[side] * this.scale);
    const centred = (scrolled, size) => ((scrolled + size / 2) * this.scale) / before - size / 2;
    this.canvas.scrollTo({ left: centred(scrollLeft, clientWidth), top: centred(scrollTop, clientHeight), behavior: "instant" });
  }

  reveal(row) {
    const box = this.boxes.get(row)?.getBoundingClientRect();
    const view = this.canvas.getBoundingClientRect();
    if (!box || (box.left > view.left && box.right < view.right && box.top > view.top && box.bottom < view.bottom - 80)) return;
    const offCentre = (start, size) => box[start] + box[size] / 2 - view[start] - view[size] / 2;
    this.canvas.scrollBy(offCentre("left", "width"), offCentre("top", "height"));
  }

  point(row) {
    this.pointed = row;
    for (const [id, box] of this.boxes) box.classList.toggle("pointed", id === row);
    this.reveal(row);
  }

  // `look` is kept, to be put on the next picture too.
  wear(look) {
    this.look = () => {
      for (const badge of this.canvas.querySelectorAll(".badge")) badge.remove();
      for (const part of this.canvas.querySelectorAll(".node, .arrow")) part.classList.remove("current", "visited", "unreached", "pointed");
      look();
      this.boxes.get(this.pointed)?.classList.add("pointed");
    };
    this.look();
  }

  showPath(steps, current) {
    const rows = steps.filter(({ kind }) => kind === "row").map(({ node }) => node);
    const moves = new Set(rows.slice(1).map((row, index) => JSON.stringify([rows[index], row])));
    this.wear(() => {
      for (const row of rows) this.boxes.get(row)?.classList.add("visited");
      for (const arrow of this.canvas.querySelectorAll(".arrow")) {
        arrow.classList.toggle("visited", moves.has(JSON.stringify([arrow.dataset.from, arrow.dataset.to])));
      }
      this.boxes.get(current)?.classList.add("current");
      if (current !== this.shownRow) this.reveal((this.shownRow = current));
    });
  }

  showCounts(rows) {
    this.shownRow = null;
    this.wear(() => {
      const byRow = new Map(rows.map((row) => [row.node, row]));
      for (const [node, box] of this.boxes) {
        const { reached, left, misunderstood } = byRow.get(node) ?? {};
        box.classList.toggle("unreached", !reached);
        const shape = box.querySelector(".shape").getBBox();
        if (reached) this.badge(box, "reached", reached.toLocaleString(), shape.x + 14, shape.y, 1);
        const troubles = Object.entries({ left, misunderstood }).filter(([, number]) => number);
        troubles.forEach(([kind, number], index) => {
          const [x, leftOfX] = troubles.length === 1 ? [0, 0.5] : [index ? -14 : -18, 1 - index];
          this.badge(box, kind, `${number.toLocaleString()} ${kind}`, x, shape.y + shape.height + 4, leftOfX);
        });
      }
    });
  }

  // `leftOfX` is the share of its width that lies to the left of x.
  badge(box, kind, text, x, y, leftOfX) {
    const label = drawn("text", { y: y + 4.5 }, text);
    const badge = box.appendChild(drawn("g", { class: `badge ${kind}` }, label));
    const width = label.getComputedTextLength() + 16;
    label.setAttribute("x", x - width * leftOfX + 8);
    badge.prepend(drawn("rect", { x: x - width * leftOfX, y: y - 11, width, height: 22, rx: 11 }));
  }
}
