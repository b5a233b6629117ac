// The message input. It saves the draft across reloads and autocompletes slash commands.

import { get } from "../api.js";
import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { tabStorage } from "../state.js";
import { say } from "../strings.js";
import { AttachmentTray } from "./attachments.js";

export class Composer {
  input = h("textarea", {
    rows: 1,
    placeholder: say("Message Mercury"),
    "aria-label": say("Message Mercury"),
    "aria-autocomplete": "list",
    "aria-controls": "commands",
    oninput: () => this.#onInput(),
    onkeydown: (event) => this.#onKey(event),
    onblur: () => this.#suggest([]),
  });
  #tray = new AttachmentTray(this.input);
  #menu = h("ul", {
    id: "commands",
    role: "listbox",
    "aria-label": say("Commands"),
    tabindex: -1,
    hidden: true,
  });
  #sendButton = h("button", {
    class: "send",
    onclick: (event) => event.detail > 1 && event.preventDefault(),
  });
  #problem = h("p", { class: "problem", role: "alert" });
  /** @type {Promise<import("../types.js").Command[]> | undefined} */
  #commands;
  /** @type {import("../types.js").Command[]} */
  #suggestions = [];
  #selectedIndex = 0;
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
    this.input.value = tabStorage.get(this.#draftKey) ?? "";
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      if (this.#isBusy) handlers.stop();
      else this.#send();
      this.input.focus();
    };
    const { picker, button: attachButton } = this.#tray;
    const box = h("div", { class: "box" }, picker, attachButton, this.input, this.#sendButton);
    this.node = h("form", { class: "composer", onsubmit }, this.#menu, this.#problem, this.#tray.node, box);
    this.setBusy(false);
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.#sendButton.ariaLabel = isBusy ? say("Stop") : say("Send");
    setChildren(this.#sendButton, icon(isBusy ? "stop" : "send"));
    if (isBusy) this.#problem.textContent = "";
  }

  /** @param {string} text */
  setDraft(text) {
    this.input.value = text;
    this.input.focus();
    this.#onInput();
  }

  /**
   * Puts a message that could not be sent back in the input, before anything typed since.
   * @param {string} text
   * @param {File[]} files
   * @param {string} reason
   */
  restoreDraft(text, files, reason) {
    this.setDraft([text, this.input.value].filter(Boolean).join("\n\n"));
    this.#tray.add(files);
    this.#problem.textContent = reason;
  }

  #send() {
    const text = this.input.value.trim();
    if (!(text || this.#tray.files.length) || (this.#isBusy && text !== "/stop")) return;
    this.setDraft("");
    if (this.#isBusy) return this.#handlers.stop();
    this.#handlers.send(text, this.#tray.take());
  }

  async #onInput() {
    const { value } = this.input;
    tabStorage.set(this.#draftKey, value);
    this.fitHeight();
    if (!/^\/\w*$/.test(value)) return this.#suggest([]);
    this.#commands ??= get("commands").then((reply) => reply.commands);
    const commands = await this.#commands.catch(() => {
      this.#commands = undefined;
      return [];
    });
    if (value === this.input.value)
      this.#suggest(commands.filter(({ name }) => `/${name}`.startsWith(value.toLowerCase())));
  }

  fitHeight() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing || event.shiftKey) return;
    const [command, count] = [this.#suggestions[this.#selectedIndex], this.#suggestions.length];
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    const completes =
      event.key === "Tab" || (event.key === "Enter" && this.input.value !== `/${command?.name}`);
    if (command && step !== undefined) this.#suggest(this.#suggestions, (this.#selectedIndex + step) % count);
    else if (command && completes) this.#complete(command);
    else if (command && event.key === "Escape") this.#suggest([]);
    else if (event.key === "Escape" && this.#isBusy) this.#handlers.stop();
    // On a touch keyboard Enter inserts a line break, because there is no Shift+Enter.
    else if (event.key === "Enter" && !matchMedia("(pointer: coarse)").matches) this.#send();
    else return;
    event.preventDefault();
  }

  /** @param {import("../types.js").Command} command */
  #complete(command) {
    this.setDraft(`/${command.name} `);
  }

  /** @param {import("../types.js").Command[]} commands */
  #suggest(commands, selectedIndex = 0) {
    [this.#suggestions, this.#selectedIndex] = [commands, selectedIndex];
    const options = commands.map((command, index) => {
      // Preventing the default keeps the focus in the input, whose blur would close the menu.
      const onpointerdown = (/** @type {PointerEvent} */ event) => event.preventDefault();
      const props = {
        id: `command-${command.name}`,
        role: "option",
        "aria-selected": String(index === selectedIndex),
      };
      const onclick = () => this.#complete(command);
      return h("li", { ...props, onpointerdown, onclick }, h("b", {}, `/${command.name}`), command.summary);
    });
    setChildren(this.#menu, options).hidden = !commands.length;
    const active = options[selectedIndex];
    active?.scrollIntoView({ block: "nearest" });
    if (active) this.input.setAttribute("aria-activedescendant", active.id);
    else this.input.removeAttribute("aria-activedescendant");
  }
}
