import { Chat } from "./chat.js";
import { byId } from "./dom.js";
import { refresh } from "./studio_frame.js";
import { inspect } from "./studio_inspector.js";
import { readConversation } from "./studio_reading.js";

export const beside = ["graph", "inspector"];

const chat = new Chat(byId("try"), { name: document.body.dataset.agent, startPath: "api/studio/sessions", onTurn: refresh });
let opening;

// Not sooner, so that a colleague who only answers visitors starts no conversation.
export const enter = () => void (opening ??= chat.open());
export const load = () => chat.session && readConversation(chat.session);
export const show = (conversation) => inspect(conversation);

byId("start-over").onclick = () => chat.start();
