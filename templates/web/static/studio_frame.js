// What every screen may use: the address, rows, links, and requests that change something.
import { newKey, request } from "./api.js";
import { byId, element } from "./dom.js";
import { Graph } from "./studio_graph.js";

export const graph = new Graph();
// The sheet's rows as it runs now, by id.
export const sheet = { version: null, rows: {} };

// A place is what the address holds: `screen`, an open `session`, a row to `point` at, and a screen's filters.
export const place = () => ({ screen: "try", ...Object.fromEntries(new URLSearchParams(location.search)) });

export function address(to) {
  const query = new URLSearchParams(Object.entries(to).filter(([, value]) => value || value === 0));
  return `${location.pathname}?${query}`;
}

export const refresh = () => dispatchEvent(new Event("refresh"));

// With `replace`, the browser's Back button passes over the place that is being left.
export function go(to, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address(to));
  dispatchEvent(new Event("popstate"));
}

function anchor(where, children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(where());
  };
  return element("a", { href: address(where()), onclick }, ...children);
}

export const link = (to, ...children) => anchor(() => to, children);

// It opens over the present screen, which Back returns to.
export const conversationLink = (session, ...children) => anchor(() => ({ ...place(), session }), children);

const rowOf = (id) => sheet.rows[id] ?? graph.rows[id];
export const rowLabel = (id) => rowOf(id)?.label ?? id;
export const rowPlace = (id) => rowOf(id)?.place ?? "not in the sheet";

export function rowButton(id) {
  const onclick = () => {
    history.replaceState(null, "", address({ ...place(), point: id }));
    graph.point(id);
  };
  return element("button", { className: "row", dir: "auto", title: rowPlace(id), onclick }, rowLabel(id));
}

export const when = (seconds) => new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const complain = (text) => (byId("trouble").textContent = text);

let unanswered = null;

// Gives the response, or false if it failed. Asking again then reuses the key, so that it is not done twice.
export async function act(path, { method = "POST", body } = {}) {
  const asked = JSON.stringify([path, body]);
  if (unanswered?.asked !== asked) unanswered = { asked, key: newKey() };
  try {
    const response = await request(path, { method, body, headers: { "Idempotency-Key": unanswered.key } });
    unanswered = null;
    complain("");
    return response;
  } catch (failure) {
    complain(failure.message);
    return false;
  } finally {
    refresh();
  }
}
