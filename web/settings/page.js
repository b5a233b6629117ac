// The settings page and its profile section.

import { get, requestJson } from "../api.js";
import { h } from "../dom.js";
import { page, section } from "../layout.js";
import { signOut } from "../sign-in.js";
import { applyTheme, person, refreshPerson } from "../state.js";
import { say } from "../strings.js";
import { button, field, form, select, toast } from "../widgets.js";
import { accountsSection, browsersSection, sitesSection } from "./access.js";
import { dataSection, memorySection } from "./data.js";
import { modelsSection, usageSection } from "./models.js";

const AUTO = "auto";

export async function settingsPage() {
  const paths = ["accounts", "sites", "tokens", "memory/settings", "usage"];
  const [{ accounts }, { sites }, { tokens }, { settings }, usage] = await Promise.all(
    paths.map((path) => get(path)),
  );
  return page(
    { title: say("Settings"), actions: [button(say("Sign out"), signOut)] },
    profileSection(),
    accountsSection(accounts),
    memorySection(settings),
    modelsSection(settings),
    usageSection(usage),
    sitesSection(sites),
    tokens.length > 0 && browsersSection(tokens),
    dataSection(),
  );
}

function profileSection() {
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
  theme.addEventListener("change", () => applyTheme(theme.value));
  const save = async () => {
    await requestJson("PATCH", "me", {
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
