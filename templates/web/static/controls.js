// What the visitor can answer with, apart from typing.
import { element } from "./dom.js";
import { phrase } from "./phrases.js";

const SECONDS_OF_A_SLOW_DOUBLE_TAP = 1.2;
const FINGER = 12;

export const isTouched = () => matchMedia("(pointer: coarse)").matches;

export class Controls {
  constructor(root, { send, sendFile }) {
    Object.assign(this, { send, sendFile, area: root.querySelector(".choices") });
  }

  button(text, take, className = "") {
    const onclick = (event) => {
      if (event.currentTarget.ariaDisabled) return;
      // A key has no place on the screen, and no detail.
      this.tap = event.detail ? { x: event.clientX, y: event.clientY } : null;
      take();
    };
    return element("button", { type: "button", dir: "auto", className, onclick }, text);
  }

  // The next question's button may appear under a finger that is about to tap again. It waits a moment.
  show(...children) {
    this.area.replaceChildren(...children.filter(Boolean));
    if (!this.tap || !this.area.children.length) return;
    const { x, y } = this.tap;
    this.tap = null;
    for (const button of this.area.querySelectorAll("button")) {
      const { left, right, top, bottom } = button.getBoundingClientRect();
      if (x < left - FINGER || x > right + FINGER || y < top - FINGER || y > bottom + FINGER) continue;
      button.ariaDisabled = "true";
      setTimeout(() => (button.ariaDisabled = null), SECONDS_OF_A_SLOW_DOUBLE_TAP * 1000);
    }
  }

  forQuestion({ asks, buttons = [], back }) {
    const offer = (text, className) => this.button(text, () => this.send(text), className);
    const canSkip = buttons.at(-1) === phrase("Skip") && !asks?.options?.includes(buttons.at(-1));
    const answers = canSkip ? buttons.slice(0, -1) : buttons;
    const ways = [back && offer(phrase("Go back"), "quiet back"), canSkip && offer(buttons.at(-1), "quiet")];
    const own =
      asks?.type === "several of" && asks.options ? this.several(asks.options)
      : asks?.type === "date" || asks?.type === "time" ? [this.picker(asks.type)]
      : asks?.endings ? this.uploads(asks)
      : asks?.max !== undefined && answers.length ? [element("div", { className: "scale" }, ...answers.map((text) => offer(text)))]
      : answers.map((text) => offer(text));
    return [...own, ways.some(Boolean) && element("div", { className: "ways" }, ...ways)];
  }

  several(options) {
    const boxes = options.map((value) => element("input", { type: "checkbox", value }));
    const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value).join("\n");
    const done = this.button(phrase("None"), () => this.send(chosen() || phrase("None")));
    const onchange = () => Object.assign(done, { textContent: chosen() ? phrase("Done") : phrase("None"), className: chosen() && "primary" });
    const labels = boxes.map((box) => element("label", {}, box, element("span", { dir: "auto" }, box.value)));
    return [element("div", { className: "several", onchange }, ...labels), done];
  }

  picker(type) {
    const input = element("input", { type, required: true, max: type === "date" ? "9999-12-31" : "" });
    const onsubmit = (event) => {
      event.preventDefault();
      this.send(input.value);
    };
    const label = element("label", {}, element("span", {}, type === "date" ? phrase("Date") : phrase("Time")), input);
    const done = this.button(phrase("Done"), () => input.form.requestSubmit(), "primary");
    return element("form", { className: "picker", onsubmit }, label, done);
  }

  uploads({ type, endings }) {
    // Asked for JPEG and not for HEIC, an iPhone converts its photos to what every browser can show.
    const accept = endings.filter((each) => each !== "heic").map((each) => (each === "jpg" ? ".jpg,.jpeg,image/jpeg" : `.${each}`)).join();
    const chooser = (text, isCamera) => {
      const input = element("input", { type: "file", hidden: true, accept: isCamera ? "image/*" : accept });
      if (isCamera) input.setAttribute("capture", "environment");
      input.onchange = () => input.files[0] && this.sendFile(input.files[0], isCamera);
      return [input, this.button(text, () => input.click(), isCamera ? "camera" : "attach")];
    };
    return [
      ...chooser(type === "photo" ? phrase("Choose a photo") : phrase("Choose a file"), false),
      ...(isTouched() ? chooser(phrase("Take a photo"), true) : []),
    ];
  }
}
