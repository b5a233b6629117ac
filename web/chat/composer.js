// The message input. It shows the conversation's draft, which all tabs share, and autocompletes slash commands.

import { get } from "../api.js";
import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { unsentEvents } from "../unsent.js";
import { errorMessage } from "../widgets.js";
import { AttachmentTray } from "./attachments.js";
import { drafts } from "./drafts.js";

export class Composer {
  input = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: say("Message Mercury"),
    "aria-label": say("Message Mercury"),
    "aria-autocomplete": "list",
    "aria-controls": "commands",
    oninput: () => this.#onInput(),
    onkeydown: (event) => this.#onKey(event),
    onblur: () => this.#suggest([]),
  });
  #tray = new AttachmentTray(this.input, () => this.#saveDraft());
  #menu = h("ul", {
    id: "commands",
    role: "listbox",
    "aria-label": say("Commands"),
    tabindex: -1,
    hidden: true,
  });
  #sendButton = h("button", { class: "send" });
  #problem = h("p", { class: "problem", role: "alert" });
  /** @type {Promise<import("../types.js").Command[]> | undefined} */
  #commands;
  /** @type {import("../types.js").Command[]} */
  #suggestions = [];
  #selectedIndex = 0;
  #isBusy = false;
  #conversationId;
  #handlers;

  /**
   * @param {string} conversationId
   * @param {{send: (body: import("./outbox.js").Body, files: AttachmentTray["files"]) => void, stop: () => void}} handlers
   * @param {AbortSignal} signal
   */
  constructor(conversationId, handlers, signal) {
    this.#conversationId = conversationId;
    this.#handlers = handlers;
    const onUnsentChange = (/** @type {any} */ { detail }) =>
      detail === drafts.keyOf(conversationId) && this.#showDraft();
    unsentEvents.addEventListener("change", onUnsentChange, { signal });
    this.#showDraft();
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
    if (isBusy === this.#isBusy && this.#sendButton.firstChild) return;
    this.#isBusy = isBusy;
    this.#sendButton.ariaLabel = isBusy ? say("Stop") : say("Send");
    setChildren(this.#sendButton, icon(isBusy ? "stop" : "send"));
  }

  /** On a touch screen, the focus would bring up the keyboard over what is being read. */
  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.input.focus();
  }

  /** @param {string} text */
  setDraft(text) {
    this.input.value = text;
    this.input.focus();
    this.#onInput();
  }

  #showDraft() {
    const { text, files, problem = "" } = drafts.get(this.#conversationId);
    if (this.input.value !== text) this.input.value = text;
    this.#tray.show(files);
    this.#problem.textContent = problem;
    this.fitHeight();
  }

  #saveDraft() {
    drafts.set(this.#conversationId, { text: this.input.value, files: this.#tray.files });
  }

  #send() {
    const [text, { files }] = [this.input.value.trim(), this.#tray];
    if (!(text || files.length)) return;
    try {
      if (this.#isBusy && text === "/stop") this.#handlers.stop();
      else this.#handlers.send({ text, messageId: drafts.get(this.#conversationId).messageId }, files);
    } catch (error) {
      this.#problem.textContent = errorMessage(error);
      return;
    }
    this.#tray.show([]);
    this.setDraft("");
  }

  async #onInput() {
    const { value } = this.input;
    this.#saveDraft();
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
    this.#suggestions = commands;
    this.#selectedIndex = selectedIndex;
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
