// One conversation, opened over whichever screen linked to it.
import { read } from "./api.js";
import { byId } from "./dom.js";
import { Memory } from "./memory.js";
import { Composer, Transcript, attachment } from "./parts.js";
import { act, complain, go, place } from "./studio_frame.js";
import { inspect } from "./studio_inspector.js";
import { statusPill } from "./studio_lists.js";

export const beside = ["graph", "inspector"];

// Replies that have been begun, by session.
export const drafts = new Memory("sessionStorage", `autograms drafts ${location.pathname}`);
const transcript = new Transcript(byId("reading"), { user: "The visitor said:" });
const composer = new Composer(byId("reading"), reply, (text) => keepDraft(place().session, text));
const pathOf = (session) => `api/sessions/${encodeURIComponent(session)}`;

function keepDraft(session, text) {
  drafts.keep({ ...drafts.kept, [session]: text || undefined });
}

export async function readConversation(session) {
  const orNothing = (failure) => (failure.code === "not_found" ? undefined : Promise.reject(failure));
  return read(`api/studio/sessions/${encodeURIComponent(session)}`).then((found) => ({ ...found, session }), orNothing);
}

export function enter({ session }) {
  byId("as-person").hidden = true;
  composer.setText(Object.hasOwn(drafts.kept, session) ? (drafts.kept[session] ?? "") : "");
  for (const id of ["reading-contact", "reading-status"]) byId(id).textContent = "";
  transcript.follows = true;
  transcript.show([]);
  byId("back").focus();
}

export const load = ({ session }) => readConversation(session);

function leave(options) {
  go({ ...place(), session: null }, options);
  document.querySelector("nav [aria-current=true]").focus();
}

export function show(conversation, { session }) {
  if (!conversation) {
    keepDraft(session, "");
    leave({ replace: true });
    return complain("That conversation is not here. It may have been deleted.");
  }
  const { messages, status, files } = conversation;
  const known = transcript.list.children.length;
  const fileOf = ({ speaker, text }) => speaker === "user" && files.includes(text) && attachment(session, text);
  transcript.show(messages.map((message) => ({ ...message, file: fileOf(message) })));
  if (known) transcript.announce(known, "*");
  byId("reading-contact").textContent = conversation.contact ?? "";
  statusPill(status, byId("reading-status"));
  byId("as-person").hidden = status !== "with a person";
  if (!known) composer.changed();
  inspect(conversation);
}

async function reply(message) {
  const { session } = place();
  composer.setBusy(true);
  const isSent = await act(`${pathOf(session)}/replies`, { body: { message } });
  composer.setBusy(false);
  if (isSent) return;
  if (session === place().session) composer.putBack(message);
  else keepDraft(session, message);
}

byId("back").onclick = () => leave();
byId("give-back").onclick = () => act(`${pathOf(place().session)}/give-back`).then(() => byId("back").focus());
byId("delete").onclick = () => {
  if (!confirm("Delete this conversation? This cannot be undone.")) return;
  const { session } = place();
  keepDraft(session, "");
  leave({ replace: true });
  act(pathOf(session), { method: "DELETE" });
};
