import { read } from "./api.js";
import { byId } from "./dom.js";
import { showConversations } from "./studio_lists.js";

export const beside = ["graph"];
export const load = () => read("api/studio/waiting");

export function show({ conversations }) {
  showConversations(byId("waiting"), conversations, conversations.length ? "" : "Nobody is waiting. A conversation comes here when it reaches a handoff row.");
}
