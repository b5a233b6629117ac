// Name, language, time zone and theme. The first three hold on every channel.

import { call } from "../api.js";
import { h } from "../dom.js";
import { section } from "../layout.js";
import { person, refreshPerson, useTheme } from "../person.js";
import { say } from "../strings.js";
import { field, form, select, toast } from "../widgets.js";

const AUTO = "auto";

export function profileSection() {
  const { me } = person;
  const zones = Intl.supportedValuesOf("timeZone").map((zone) => [zone, zone.replaceAll("_", " ")]);
  const name = h("input", { value: me.name, maxlength: 100, autocomplete: "nickname" });
  const language = select({ [AUTO]: say("The same as my app"), ...person.languages }, me.language ?? AUTO);
  const timeZone = select(
    { [AUTO]: say("The same as my app"), UTC: "UTC", ...Object.fromEntries(zones) },
    me.timeZone ?? AUTO,
  );
  const themes = { system: say("The same as my device"), light: say("Light"), dark: say("Dark") };
  const theme = select(themes, document.documentElement.dataset.theme ?? "system");
  theme.addEventListener("change", () => useTheme(theme.value));
  const save = async () => {
    await call("PATCH", "me", {
      name: name.value.trim() || undefined,
      language: language.value,
      timeZone: timeZone.value,
    });
    await refreshPerson();
    toast(say("Saved."));
  };
  const fields = h(
    "div",
    { class: "fields" },
    field(say("Name"), name),
    field(say("Language"), language),
    field(say("Time zone"), timeZone),
    field(say("Theme"), theme),
  );
  return section(
    say("You"),
    form(save, fields, h("div", {}, h("button", { class: "button primary" }, say("Save")))),
  );
}
