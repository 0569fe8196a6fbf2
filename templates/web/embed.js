// Puts a chat button in the corner of the page that loads this script.
(() => {
  const script = document.currentScript;
  const label = script.dataset.label || {{ phrase("Chat") | tojson }};
  const address = new URL(".", script.src);
  address.search = script.dataset.query ?? new URL(script.src).search;
  const memory = `autograms open ${address.origin}${address.pathname}`;
  // Styles are set from here, inside a shadow root, so that the page's own styles and policy leave them alone.
  const styled = (tag, css, properties) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.style.cssText = `position: fixed; inset-inline-end: 16px; z-index: 2147483000; border: 0; box-shadow: 0 6px 30px #0004; ${css}`;
    return made;
  };
  const button = styled(
    "button",
    "bottom: 16px; height: 48px; padding: 0 24px; border-radius: 24px; background: {{ colour }}; color: {{ on_colour }}; font: 600 16px system-ui, sans-serif; cursor: pointer",
  );
  const frame = styled(
    "iframe",
    "bottom: 76px; width: min(390px, 100vw - 32px); height: min(620px, 100dvh - 92px); border-radius: 16px; background: #fff",
    { title: label },
  );

  function setOpen(isOpen) {
    // Loading it starts a conversation, so that waits for the first click.
    if (isOpen && !frame.src) frame.src = address;
    frame.hidden = !isOpen;
    button.textContent = isOpen ? {{ phrase("Close") | tojson }} : label;
    button.setAttribute("aria-expanded", isOpen);
    withStorage((storage) => (isOpen ? storage.setItem(memory, "yes") : storage.removeItem(memory)));
  }

  // It stays open from one of the site's pages to the next, where the browser allows storage.
  function withStorage(use) {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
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
  setOpen(Boolean(withStorage((storage) => storage.getItem(memory))));
  const host = document.createElement("autograms-chat");
  Object.assign(host, { role: "complementary", ariaLabel: label });
  host.attachShadow({ mode: "open" }).append(button, frame);
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
