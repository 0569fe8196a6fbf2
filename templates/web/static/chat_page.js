import { Chat } from "./chat.js";
import { byId } from "./dom.js";

const chat = new Chat(byId("chat"), { name: document.body.dataset.agent });
byId("start-over").onclick = () => {
  const wouldLose = !chat.status.done && chat.messages.some(({ speaker }) => speaker === "user");
  if (!wouldLose || confirm("Leave this conversation and start a new one?")) chat.start();
};
if (matchMedia("(pointer: fine)").matches) chat.composer.input.focus();
// The page that embeds this one cannot hear its keys.
addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && parent.postMessage("autograms close", "*"));
chat.open();
