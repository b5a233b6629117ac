// The dialogs for adding and correcting a fact.

import { ApiError, withQuery } from "../api.js";
import { h } from "../dom.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { keepDraft } from "../unsent.js";
import { choiceGroup, dialog, field, toast } from "../widgets.js";

/** @typedef {(id: string) => void} OnSaved */

/** @param {OnSaved} onSaved */
export function addFact(onSaved) {
  const pin = h("input", { type: "checkbox" });
  const choice = h("label", { class: "choice" }, pin, say("Pin it as a rule for every conversation"));
  const save = (/** @type {object} */ fields) =>
    write("POST", "memory/facts", { ...fields, pin: pin.checked });
  return factDialog({ title: say("Add to memory"), text: "", draftKey: "new-fact" }, save, onSaved, choice);
}

export function addTeamFact() {
  const note = h("p", { class: "note" }, say("Every member of the team can read it, with your name."));
  const save = (/** @type {object} */ fields) => write("POST", "memory/facts?team=true", fields);
  return factDialog(
    { title: say("The team's memory"), text: "", draftKey: "new-team-fact" },
    save,
    () => {},
    note,
  );
}

/**
 * @param {import("../types.js").MemoryRecord} fact
 * @param {OnSaved} onSaved
 */
export function correctFact({ id, text }, onSaved) {
  const save = (/** @type {object} */ fields) => write("PATCH", withQuery("memory/facts", { id }), fields);
  return factDialog(
    { title: say("Correct this fact"), text, draftKey: correctionKey(id) },
    save,
    onSaved,
    h("p", { class: "note" }, say("The old words stay in its history.")),
  );
}

/** @param {string} id */
export function correctionKey(id) {
  return `correction.${id}`;
}

/**
 * @param {{title: string, text: string, draftKey: string}} content
 * @param {(fields: {text: string, keepBoth: boolean, replaces: string[]}) => Promise<{id: string, notices: string[]}>} save
 * @param {OnSaved} onSaved
 * @param {HTMLElement} footer
 */
function factDialog({ title, text, draftKey }, save, onSaved, footer) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form?.requestSubmit();
  };
  const input = h("textarea", { rows: 4, required: true, dir: "auto", onkeydown }, text);
  const dropDraft = keepDraft(input, draftKey);
  /** @type {string[]} */
  let contradicted = [];
  const choices = choiceGroup({ replace: say("Replace"), both: say("Keep both") });
  // The choice was made about other words, so it must not carry over to the new ones.
  input.addEventListener("input", () => {
    contradicted = [];
    choices.offer(false);
  });
  const content = { title, body: [field(say("Fact"), input), footer, choices.node], action: say("Save") };
  return dialog(content, async () => {
    try {
      if (!input.value.trim()) throw new Error(say("There is nothing there to remember."));
      const keepsBoth = choices.chosen() === "both";
      const replaces = keepsBoth ? [] : contradicted;
      const { id, notices } = await save({ text: input.value, keepBoth: keepsBoth, replaces });
      dropDraft();
      toast(notices.join(" "));
      onSaved(id);
    } catch (error) {
      /** @type {{id: string}[]} */
      const conflicts = (error instanceof ApiError && error.body?.conflicts) || [];
      contradicted = conflicts.map(({ id }) => id);
      choices.offer(conflicts.length > 0, "replace");
      throw error;
    }
  });
}
