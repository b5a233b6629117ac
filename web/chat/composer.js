// Where the person writes. The draft outlasts a reload, and commands are completed.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { kept } from "../state.js";
import { say } from "../strings.js";
import { Tray } from "./attachments.js";

export class Composer {
  input = h("textarea", {
    rows: 1,
    placeholder: say("Message Mercury"),
    "aria-label": say("Message Mercury"),
    "aria-autocomplete": "list",
    "aria-controls": "commands",
    oninput: () => this.#changed(),
    onkeydown: (event) => this.#onKey(event),
    onblur: () => this.#offer([]),
  });
  #tray = new Tray(this.input);
  #menu = h("ul", {
    id: "commands",
    role: "listbox",
    "aria-label": say("Commands"),
    tabindex: -1,
    hidden: true,
  });
  #action = h("button", { class: "send", onclick: (event) => event.detail > 1 && event.preventDefault() });
  #problem = h("p", { class: "problem", role: "alert" });
  /** @type {Promise<import("../types.js").Command[]> | undefined} */
  #commands;
  /** @type {import("../types.js").Command[]} */
  #offered = [];
  #chosen = 0;
  #isBusy = false;
  #draftKey;
  #handlers;

  /**
   * @param {string} conversationId
   * @param {{send: (text: string, files: File[]) => void, stop: () => void}} handlers
   */
  constructor(conversationId, handlers) {
    this.#draftKey = `draft.${conversationId}`;
    this.#handlers = handlers;
    this.input.value = kept.get(this.#draftKey) ?? "";
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      if (this.#isBusy) handlers.stop();
      else this.#send();
      this.input.focus();
    };
    const box = h("div", { class: "box" }, this.#tray.picker, this.#tray.button, this.input, this.#action);
    this.node = h("form", { class: "composer", onsubmit }, this.#menu, this.#problem, this.#tray.node, box);
    this.setBusy(false);
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.#action.ariaLabel = isBusy ? say("Stop") : say("Send");
    fill(this.#action, icon(isBusy ? "stop" : "send"));
    if (isBusy) this.#problem.textContent = "";
  }

  /** @param {string} text */
  write(text) {
    this.input.value = text;
    this.input.focus();
    this.#changed();
  }

  /**
   * A message that never reached Mercury comes back, ahead of anything written since.
   * @param {string} text
   * @param {File[]} files
   * @param {string} reason
   */
  giveBack(text, files, reason) {
    this.write([text, this.input.value].filter(Boolean).join("\n\n"));
    this.#tray.add(files);
    this.#problem.textContent = reason;
  }

  #send() {
    const text = this.input.value.trim();
    if (!(text || this.#tray.files.length) || (this.#isBusy && text !== "/stop")) return;
    this.write("");
    if (this.#isBusy) return this.#handlers.stop();
    this.#handlers.send(text, this.#tray.take());
  }

  async #changed() {
    const { value } = this.input;
    kept.set(this.#draftKey, value);
    this.fit();
    if (!/^\/\w*$/.test(value)) return this.#offer([]);
    this.#commands ??= get("commands").then((reply) => reply.commands);
    const commands = await this.#commands.catch(() => {
      this.#commands = undefined;
      return [];
    });
    if (value === this.input.value)
      this.#offer(commands.filter(({ name }) => `/${name}`.startsWith(value.toLowerCase())));
  }

  fit() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing || event.shiftKey) return;
    const [command, count] = [this.#offered[this.#chosen], this.#offered.length];
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    const completes =
      event.key === "Tab" || (event.key === "Enter" && this.input.value !== `/${command?.name}`);
    if (command && step !== undefined) this.#offer(this.#offered, (this.#chosen + step) % count);
    else if (command && completes) this.#complete(command);
    else if (command && event.key === "Escape") this.#offer([]);
    else if (event.key === "Escape" && this.#isBusy) this.#handlers.stop();
    // A phone's keyboard has no other way to start a line.
    else if (event.key === "Enter" && !matchMedia("(pointer: coarse)").matches) this.#send();
    else return;
    event.preventDefault();
  }

  /** @param {import("../types.js").Command} command */
  #complete(command) {
    this.write(`/${command.name} `);
  }

  /** @param {import("../types.js").Command[]} commands */
  #offer(commands, chosen = 0) {
    [this.#offered, this.#chosen] = [commands, chosen];
    const options = commands.map((command, index) => {
      const onpointerdown = (/** @type {PointerEvent} */ event) => event.preventDefault(); // the focus stays
      const props = {
        id: `command-${command.name}`,
        role: "option",
        "aria-selected": String(index === chosen),
      };
      const onclick = () => this.#complete(command);
      return h("li", { ...props, onpointerdown, onclick }, h("b", {}, `/${command.name}`), command.summary);
    });
    fill(this.#menu, options).hidden = !commands.length;
    const active = options[chosen];
    active?.scrollIntoView({ block: "nearest" });
    if (active) this.input.setAttribute("aria-activedescendant", active.id);
    else this.input.removeAttribute("aria-activedescendant");
  }
}
