// The settings section for the person's name, language, time zone and theme.

import { get, hasStatus } from "../api.js";
import { h } from "../dom.js";
import { section } from "../layout.js";
import { applyTheme, person } from "../state.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { field, form, select, toast } from "../widgets.js";

const AUTO = "auto";
const FIELDS = /** @type {const} */ (["name", "language", "timeZone"]);

/**
 * @param {import("../types.js").Me} me
 * @param {string[]} timeZones
 */
export function profileSection(me, timeZones) {
  const zones = Object.fromEntries(timeZones.map((zone) => [zone, zone.replaceAll("_", " ")]));
  const inputs = {
    name: h("input", { value: me.name, maxlength: 100, autocomplete: "nickname", dir: "auto" }),
    language: select({ [AUTO]: say("The same as my app"), ...person.languages }, me.language ?? AUTO),
    timeZone: select({ [AUTO]: say("The same as my app"), UTC: "UTC", ...zones }, me.timeZone ?? AUTO),
  };
  const themes = { system: say("The same as my device"), light: say("Light"), dark: say("Dark") };
  const theme = select(themes, document.documentElement.dataset.theme ?? "system");
  theme.addEventListener("change", () => applyTheme(theme.value));
  // The theme applies at once, so it does not count as an edit that waits to be saved.
  theme.addEventListener("input", (event) => event.stopPropagation());

  let base = me;
  const savedValue = (/** @type {typeof FIELDS[number]} */ name) =>
    base[name] ?? (name === "name" ? "" : AUTO);
  const save = async () => {
    const edited = FIELDS.filter((name) => inputs[name].value.trim() !== savedValue(name));
    const changes = edited.map((name) =>
      inputs[name].value.trim() ? [name, inputs[name].value.trim()] : ["clearName", true],
    );
    try {
      if (edited.length) await write("PATCH", "me", Object.fromEntries(changes), { version: base.version });
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      base = await get("me");
      for (const name of FIELDS.filter((each) => !edited.includes(each)))
        showValue(inputs[name], savedValue(name));
      throw new Error(
        say(
          "Your profile was changed elsewhere. The fields that you did not edit now show that. Save again to go on.",
        ),
      );
    }
    toast(say("Saved."));
  };
  const fields = h(
    "div",
    { class: "fields" },
    field(say("Name"), inputs.name),
    field(say("Language"), inputs.language),
    field(say("Time zone"), inputs.timeZone),
    field(say("Theme"), theme),
  );
  return section(
    say("You"),
    form(save, fields, h("div", {}, h("button", { class: "button primary" }, say("Save")))),
  );
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} input
 * @param {string} value
 */
function showValue(input, value) {
  input.value = value;
  if (input.value !== value) input.append(h("option", { value, selected: true }, value));
}
