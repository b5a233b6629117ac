// The tray of files attached to a draft, and the chip that shows a file's name.

import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { unsentFiles } from "../unsent.js";
import { announce, iconButton } from "../widgets.js";

export class AttachmentTray {
  node = h("ul", { class: "attached", "aria-label": say("Attachments"), hidden: true });
  picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => this.#onPick() });
  button = iconButton("attach", say("Attach files"), () => this.picker.click());
  /** @type {import("../unsent.js").UnsentFile[]} */
  files = [];
  #input;
  #onChange;

  /**
   * @param {HTMLTextAreaElement} input Files can be pasted into it, or dropped anywhere on its page.
   * @param {() => void} onChange
   */
  constructor(input, onChange) {
    this.#input = input;
    this.#onChange = onChange;
    input.addEventListener("paste", (event) => {
      const { files = [], types = [] } = event.clipboardData ?? {};
      // Office programs copy an image of the selection along with its text. Only the text should be pasted.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add(files);
    });
    traysByInput.set(input, this);
  }

  /** @param {Iterable<File>} files */
  add(files) {
    const added = [...files].map(unsentFiles.add);
    this.#change([...this.files, ...added]);
    if (added.length) announce(added.map(({ name }) => name).join(", "));
  }

  /** @param {AttachmentTray["files"]} files */
  show(files) {
    if (JSON.stringify(files) === JSON.stringify(this.files)) return;
    this.files = files;
    const chips = files.map((file) => {
      const remove = () => {
        unsentFiles.delete(file);
        this.#change(files.filter((each) => each !== file));
      };
      return fileChip(file.name, iconButton("close", say("Remove {name}", { name: file.name }), remove));
    });
    setChildren(this.node, chips).hidden = !files.length;
  }

  #onPick() {
    this.add(this.picker.files ?? []);
    this.picker.value = "";
  }

  /** @param {AttachmentTray["files"]} files */
  #change(files) {
    this.show(files);
    this.#onChange();
    this.#input.focus();
  }
}

/** @type {WeakMap<Element, AttachmentTray>} The drop listener uses this to find the visible tray. */
const traysByInput = new WeakMap();

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
  document.addEventListener(type, (event) => {
    const input = document.querySelector(".composer textarea");
    if (!input || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    input.closest(".composer")?.classList.toggle("awaits-drop", type === "dragover");
    if (type === "drop") traysByInput.get(input)?.add(event.dataTransfer.files);
  });

/**
 * @param {string} name
 * @param {HTMLElement} [action]
 */
export function fileChip(name, action) {
  return h("li", {}, icon("attach"), h("span", { title: name }, name), action);
}
