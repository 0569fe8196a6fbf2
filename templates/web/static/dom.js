export const byId = (id) => document.getElementById(id);

// What the pages show is made here. A string among `children` becomes text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

const drawn = new WeakMap();

// Redrawing what has not changed would take away the reader's focus and selection.
export function redraw(parent, data, children) {
  const now = JSON.stringify(data);
  if (drawn.get(parent) === now) return;
  drawn.set(parent, now);
  parent.replaceChildren(...children(data));
}
