// The dialogs for adding and correcting a fact.

import { ApiError, requestJson, withQuery } from "../api.js";
import { h } from "../dom.js";
import { say } from "../strings.js";
import { dialog, field, toast } from "../widgets.js";

/** @typedef {(id: string) => void} OnSaved */

/** @param {OnSaved} onSaved */
export function addFact(onSaved) {
  const pin = h("input", { type: "checkbox" });
  const choice = h("label", { class: "choice" }, pin, say("Pin it as a rule for every conversation"));
  const save = (/** @type {object} */ fields) =>
    requestJson("POST", "memory/facts", { ...fields, pin: pin.checked });
  return factDialog(say("Add to memory"), "", save, onSaved, choice);
}

/**
 * @param {import("../types.js").MemoryRecord} fact
 * @param {OnSaved} onSaved
 */
export function correctFact({ id, text }, onSaved) {
  const save = (/** @type {object} */ fields) =>
    requestJson("PATCH", withQuery("memory/facts", { id }), fields);
  return factDialog(
    say("Correct this fact"),
    text,
    save,
    onSaved,
    h("p", { class: "note" }, say("The old words stay in its history.")),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {(fields: {text: string, keepBoth: boolean, replaces: string[]}) => Promise<{id: string, notices: string[]}>} save
 * @param {OnSaved} onSaved
 * @param {HTMLElement} footer
 */
function factDialog(title, text, save, onSaved, footer) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form?.requestSubmit();
  };
  const input = h("textarea", { rows: 4, required: true, onkeydown }, text);
  /** @type {string[]} */
  let contradicted = [];
  const choice = (/** @type {boolean} */ checked) => h("input", { type: "radio", name: "conflict", checked });
  const [replace, keepBoth] = [choice(true), choice(false)];
  const choices = h(
    "div",
    { class: "row", hidden: true },
    h("label", { class: "choice" }, replace, say("Replace")),
    h("label", { class: "choice" }, keepBoth, say("Keep both")),
  );
  // The choice was made about other words, so it must not carry over to the new ones.
  input.addEventListener("input", () => {
    contradicted = [];
    choices.hidden = true;
  });
  const content = { title, body: [field(say("Fact"), input), footer, choices], action: say("Save") };
  return dialog(content, async () => {
    try {
      if (!input.value.trim()) throw new Error(say("There is nothing there to remember."));
      const keepsBoth = !choices.hidden && keepBoth.checked;
      const replaces = keepsBoth ? [] : contradicted;
      const { id, notices } = await save({ text: input.value, keepBoth: keepsBoth, replaces });
      toast(notices.join(" "));
      onSaved(id);
    } catch (error) {
      /** @type {{id: string}[]} */
      const conflicts = (error instanceof ApiError && error.body?.conflicts) || [];
      contradicted = conflicts.map(({ id }) => id);
      choices.hidden = !conflicts.length;
      throw error;
    }
  });
}
