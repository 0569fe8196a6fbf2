import { Chat } from "./chat.js";
import { byId } from "./dom.js";
import { act, refresh } from "./studio_frame.js";
import { inspect } from "./studio_inspector.js";
import { readConversation } from "./studio_reading.js";

export const beside = ["graph", "inspector"];

// No server fires a try's timers by itself, so one that has been left sends nothing days later.
const wake = (session, skips = false) => act(`api/studio/sessions/${session}/wake?skips=${skips}`);

function onTurn() {
  byId("skip-wait").hidden = !Number.isFinite(chat.due);
  refresh();
}

const chat = new Chat(byId("try"), { name: document.body.dataset.agent, startPath: "api/studio/sessions", onTurn, onDue: wake });
let opening;

// Not sooner, so that a colleague who only answers visitors starts no conversation.
export const enter = () => void (opening ??= chat.open());
export const load = () => chat.session && readConversation(chat.session);
export const show = (conversation) => inspect(conversation);

byId("start-over").onclick = () => chat.start();
byId("skip-wait").onclick = () => wake(chat.session, true).then(() => chat.look());
