// Puts a chat button in the corner of the page that loads this script.
(() => {
  const script = document.currentScript;
  const label = script.dataset.label || "Chat";
  // Styles are set from here, inside a shadow root, so that the page's own styles and policy leave them alone.
  const styled = (tag, css, properties) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.style.cssText = `position: fixed; right: 16px; z-index: 2147483000; border: 0; box-shadow: 0 6px 30px #0004; ${css}`;
    return made;
  };
  const button = styled(
    "button",
    "bottom: 16px; height: 48px; padding: 0 24px; border-radius: 24px; background: #0f766e; color: #fff; font: 600 16px system-ui, sans-serif; cursor: pointer",
  );
  const frame = styled(
    "iframe",
    "bottom: 76px; width: min(390px, 100vw - 32px); height: min(620px, 100dvh - 92px); border-radius: 16px; background: #fff",
    { title: label },
  );

  function setOpen(isOpen) {
    // Loading it starts a conversation, so that waits for the first click.
    if (isOpen && !frame.src) frame.src = new URL(".", script.src);
    frame.hidden = !isOpen;
    button.textContent = isOpen ? "Close" : label;
    button.setAttribute("aria-expanded", isOpen);
  }

  button.onclick = () => {
    setOpen(frame.hidden);
    if (!frame.hidden) frame.focus();
  };
  addEventListener("message", (event) => {
    if (event.source !== frame.contentWindow || event.data !== "autograms close") return;
    setOpen(false);
    button.focus();
  });
  setOpen(false);
  const host = document.createElement("autograms-chat");
  host.attachShadow({ mode: "open" }).append(button, frame);
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
