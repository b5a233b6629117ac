// The settings sections for memory, and for exporting, importing or erasing all of the user's data.

import { request } from "../api.js";
import { confirmAndErase } from "../commands.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { row, rows, section } from "../layout.js";
import { clearAndReload } from "../sign-in.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { button, field, form, saveFile, toast } from "../widgets.js";
import { importFiles } from "./import.js";

/** @param {Record<string, boolean | number>} settings */
export function memorySection(settings) {
  /** @type {Map<string, HTMLInputElement>} */
  const inputs = new Map();
  const input = (/** @type {string} */ name, /** @type {import("../dom.js").Props} */ props) => {
    inputs.set(name, h("input", props));
    return /** @type {HTMLInputElement} */ (inputs.get(name));
  };
  const choice = (/** @type {string} */ name, /** @type {string} */ label) =>
    h("label", { class: "choice" }, input(name, { type: "checkbox", checked: settings[name] }), label);
  const limit = (/** @type {string} */ name, /** @type {string} */ label, /** @type {number} */ min) =>
    field(label, input(name, { type: "number", value: settings[name], min, required: true }));
  const save = async () => {
    const values = [...inputs].map(([name, each]) => [
      name,
      each.type === "number" ? each.valueAsNumber : each.checked,
    ]);
    // Only changed values are sent, so that the others keep following the operator's defaults.
    const changed = values.filter(([name, value]) => value !== settings[String(name)]);
    await write("PATCH", "memory/settings", Object.fromEntries(changed));
    toast(say("Saved."));
  };
  return section(
    say("Memory"),
    form(
      save,
      choice("enabled", say("Remember what I ask to be remembered")),
      choice("offers", say("Offer to remember what I mention in passing")),
      choice("journal", say("Keep a journal, one line for each session")),
      choice("journalOnEntryPage", say("Show the journal's last line to the next session")),
      choice("tellEngineSwitch", say("Tell the model when it is switched for another")),
      h(
        "div",
        { class: "fields" },
        limit("startLimit", say("Facts read at the start (characters)"), 0),
        limit("pinnedLimit", say("Limit for pinned rules (characters)"), 1000),
      ),
      h("div", {}, h("button", { class: "button" }, say("Save memory settings"))),
    ),
  );
}

export function dataSection() {
  const download = async () =>
    saveFile("mercury-export.jsonl", await (await request("GET", "export")).blob());
  const eraseAll = async () => (await confirmAndErase("me")) && clearAndReload();
  return section(
    say("Your data"),
    rows([
      row({
        title: say("Get a copy of all that I hold"),
        aside: button([icon("download"), say("Export")], download),
      }),
      row({ title: say("Bring in an export"), aside: button(say("Import"), importFiles) }),
      row({
        title: say("Erase all that I hold of you"),
        aside: button(say("Erase"), eraseAll, { class: "button warns" }),
      }),
    ]),
  );
}
