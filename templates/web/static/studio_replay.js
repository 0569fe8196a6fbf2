// Replays the latest conversations in one version, beside the list of versions.
import { request } from "./api.js";
import { byId, element } from "./dom.js";
import { conversationLink } from "./studio_frame.js";

let running = null;

export function closeSides() {
  running?.abort();
  for (const side of document.querySelectorAll(".version-side")) side.hidden = true;
}

function finding({ session, message, when, before, after, reason, fails, place }) {
  const fact = (name, ...children) => element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, ...children));
  const facts = [
    before && fact("Before", before),
    after && fact("After", after),
    reason && fact(fails ? element("span", { className: "pill bad" }, "Fails") : "Stopped", place && `${place}: `, reason),
  ];
  const said = element("bdi", {}, message === null ? `(${when})` : `“${message}”`);
  return element("li", {}, conversationLink(session, said), element("dl", {}, ...facts));
}

function report({ done, total, headline, findings, error }) {
  if (error) throw new Error(error.message);
  byId("replay-headline").textContent = headline ?? `Replayed ${done.toLocaleString()} of ${total.toLocaleString()}…`;
  if (findings) byId("replay-findings").replaceChildren(...findings.map(finding));
  else Object.assign(byId("replay-progress"), { max: total, value: done });
  return Boolean(findings);
}

export async function replay(number) {
  closeSides();
  const { signal } = (running = new AbortController());
  byId("replay").hidden = byId("replay-progress").hidden = false;
  byId("replay-progress").removeAttribute("value");
  byId("replay-title").textContent = `Past conversations in version ${number}`;
  byId("replay-headline").textContent = "Replaying…";
  byId("replay-findings").replaceChildren();
  try {
    const response = await request(`api/studio/versions/${number}/replay`, { method: "POST", signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", isOver = false; !isOver; ) {
      const { value, done } = await reader.read();
      if (done) throw new Error("The replay was cut short. Try again.");
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      isOver = lines.map((line) => report(JSON.parse(line))).includes(true);
    }
  } catch (failure) {
    if (signal.aborted) return;
    byId("replay-headline").textContent = failure.message;
  }
  byId("replay-progress").hidden = true;
}

byId("replay-close").onclick = closeSides;
