import { Chat } from "./chat.js";
import { isTouched } from "./controls.js";
import { byId } from "./dom.js";
import { phrase } from "./phrases.js";

const { agent, link } = document.body.dataset;
const { invite, ...variables } = Object.fromEntries(new URLSearchParams(location.search));
const startOver = byId("start-over");
const chat = new Chat(byId("chat"), {
  // Each link has a conversation of its own.
  name: link ? `${agent} ${link}` : agent,
  opening: { invite, variables },
  onLanguage({ language, direction }) {
    Object.assign(document.documentElement, { lang: language, dir: direction });
    startOver.textContent = phrase("Start over");
  },
});
startOver.onclick = () => {
  const wouldLose = !chat.status.done && chat.messages.some(({ speaker }) => speaker === "user");
  if (!wouldLose || confirm(phrase("Leave this conversation and start a new one?"))) chat.start();
};
// Inside another page, the focus is that page's to give.
if (!isTouched() && parent === window) chat.composer.input.focus();
addEventListener("focus", () => !isTouched() && document.activeElement === document.body && chat.composer.input.focus());
// The page that embeds this one cannot hear its keys.
addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && parent.postMessage("autograms close", "*"));
chat.open();
