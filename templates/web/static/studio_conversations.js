import { read } from "./api.js";
import { byId, counted } from "./dom.js";
import { refresh } from "./studio_frame.js";
import { showConversations } from "./studio_lists.js";

const PAGE = 50;
let listed = PAGE;

export const beside = ["graph"];
export const load = () => read(`api/studio/sessions?limit=${listed}`);

export function show({ conversations, elsewhere }) {
  const others = elsewhere ? `This store also has ${counted(elsewhere, "conversation")} under other titles. Export includes everything.` : "";
  byId("older").hidden = conversations.length < listed;
  showConversations(byId("conversations"), conversations, others || (conversations.length ? "" : "Nobody has talked to this agent yet."));
}

byId("older").onclick = () => {
  listed += PAGE;
  refresh();
};
