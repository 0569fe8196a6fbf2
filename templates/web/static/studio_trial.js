// A chat with a version that is not live, beside the list of versions.
import { request } from "./api.js";
import { byId, element } from "./dom.js";
import { closeSides } from "./studio_replay.js";

let trial = null;

function add(className, text) {
  if (text) byId("trial-log").appendChild(element("li", { className, dir: "auto" }, text)).scrollIntoView({ block: "nearest" });
}

async function take(path, body) {
  const own = trial;
  own.isBusy = true;
  try {
    const turn = await (await request(`api/studio/versions/${path}`, { method: "POST", body })).json();
    if (own !== trial) return;
    own.name = turn.trial;
    add("hint", turn.rows.length && `Rows: ${turn.rows.join(" → ")}`);
    for (const note of turn.notes) add("hint", note);
    add("from-agent", turn.reply);
    add("hint", turn.done && "The conversation has ended.");
    const button = (text, message) => element("button", { dir: "auto", onclick: () => send(message) }, text);
    byId("trial-buttons").replaceChildren(...turn.buttons.map((text) => button(text, text)), ...(turn.go_on ? [button(turn.go_on, null)] : []));
    byId("trial-form").hidden = turn.done;
  } catch (failure) {
    if (own === trial) add("bad", failure.message);
  } finally {
    own.isBusy = false;
  }
}

function send(message) {
  if (trial.isBusy || !trial.name) return false;
  add("from-author", message);
  take(`trials/${trial.name}`, { message });
  return true;
}

export function tryVersion(number) {
  closeSides();
  trial = { number };
  byId("trial").hidden = byId("trial-form").hidden = false;
  byId("trial-title").textContent = `Trying version ${number}`;
  byId("trial-log").replaceChildren();
  byId("trial-buttons").replaceChildren();
  byId("trial-message").focus();
  take(`${number}/trials`);
}

byId("trial-form").onsubmit = (event) => {
  event.preventDefault();
  if (send(byId("trial-message").value)) byId("trial-message").value = "";
};
byId("trial-again").onclick = () => tryVersion(trial.number);
byId("trial-close").onclick = closeSides;
