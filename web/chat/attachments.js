// Files: those that wait beside the draft, and the names of those that were sent.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { announce, iconButton } from "../widgets.js";

export class Tray {
  node = h("ul", { class: "attached", "aria-label": say("Attachments"), hidden: true });
  picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => this.#picked() });
  button = iconButton("attach", say("Attach files"), () => this.picker.click());
  /** @type {File[]} */
  files = [];
  #input;

  /** @param {HTMLTextAreaElement} input Files can be pasted into it, or dropped anywhere on its page. */
  constructor(input) {
    this.#input = input;
    input.addEventListener("paste", (event) => {
      const { files = [], types = [] } = event.clipboardData ?? {};
      // Office programs copy a picture of the selection along with its text.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add(files);
    });
    trays.set(input, this);
  }

  /** @param {Iterable<File>} files */
  add(files) {
    const added = [...files];
    this.#show([...this.files, ...added]);
    if (added.length) announce(added.map(({ name }) => name).join(", "));
  }

  take() {
    const { files } = this;
    this.#show([]);
    return files;
  }

  #picked() {
    this.add(this.picker.files ?? []);
    this.picker.value = "";
  }

  /** @param {File[]} files */
  #show(files) {
    this.files = files;
    const chips = files.map((file) => {
      const remove = () => this.#show(files.filter((each) => each !== file));
      return chip(file.name, iconButton("close", say("Remove {name}", { name: file.name }), remove));
    });
    fill(this.node, chips).hidden = !files.length;
    this.#input.focus();
  }
}

/** @type {WeakMap<Element, Tray>} By their input, so that a drop finds the one on show. */
const trays = new WeakMap();

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
  document.addEventListener(type, (event) => {
    const input = document.querySelector(".composer textarea");
    if (!input || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    input.closest(".composer")?.classList.toggle("awaits-drop", type === "dragover");
    if (type === "drop") trays.get(input)?.add(event.dataTransfer.files);
  });

/**
 * @param {string} name
 * @param {HTMLElement} [action]
 */
export function chip(name, action) {
  return h("li", {}, icon("attach"), h("span", { title: name }, name), action);
}
