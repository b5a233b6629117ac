// The dialogs in which a fact is written.

import { ApiError, call, withQuery } from "../api.js";
import { h } from "../dom.js";
import { say } from "../strings.js";
import { dialog, field, toast } from "../widgets.js";

/** @typedef {(id: string) => void} Saved */

/** @param {Saved} saved */
export function addFact(saved) {
  const pin = h("input", { type: "checkbox" });
  const choice = h("label", { class: "choice" }, pin, say("Pin it as a rule for every conversation"));
  const save = (/** @type {object} */ words) => call("POST", "memory/facts", { ...words, pin: pin.checked });
  return write(say("Add to memory"), "", save, saved, choice);
}

/**
 * @param {import("../types.js").MemoryRecord} fact
 * @param {Saved} saved
 */
export function correctFact({ id, text }, saved) {
  const save = (/** @type {object} */ words) => call("PATCH", withQuery("memory/facts", { id }), words);
  return write(
    say("Correct this fact"),
    text,
    save,
    saved,
    h("p", { class: "note" }, say("The old words stay in its history.")),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {(words: {text: string, keepBoth: boolean}) => Promise<{id: string, notices: string[]}>} save
 * @param {Saved} saved
 * @param {HTMLElement} below
 */
function write(title, text, save, saved, below) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form?.requestSubmit();
  };
  const input = h("textarea", { rows: 4, required: true, onkeydown }, text);
  const keepBoth = h("input", { type: "checkbox" });
  const despiteConflict = h("label", { class: "choice", hidden: true }, keepBoth, say("Keep both"));
  const content = { title, body: [field(say("Fact"), input), below, despiteConflict], action: say("Save") };
  return dialog(content, async () => {
    try {
      if (!input.value.trim()) throw new Error(say("There is nothing there to remember."));
      const { id, notices } = await save({ text: input.value, keepBoth: keepBoth.checked });
      toast(notices.join(" "));
      saved(id);
    } catch (error) {
      despiteConflict.hidden = !(error instanceof ApiError && error.body?.conflict);
      throw error;
    }
  });
}
