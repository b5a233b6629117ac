// The settings page. Each section is redrawn by itself, so a change in one keeps what is typed in another.

import { page } from "../layout.js";
import { liveView } from "../live-view.js";
import { signOut } from "../sign-in.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";
import { accountsSection, browsersSection, sitesSection } from "./access.js";
import { apiTokensSection } from "./api-tokens.js";
import { dataSection, memorySection } from "./data.js";
import { modelsSection, usageSection } from "./models.js";
import { profileSection } from "./profile.js";

/** @param {import("../types.js").PageRequest} request */
export async function settingsPage({ read }) {
  const { timeZones } = await read("time-zones");
  const live = (/** @type {string} */ path, /** @type {(reply: any) => import("../dom.js").Child} */ draw) =>
    liveView((read) => read(path), draw);
  const sections = await Promise.all([
    live("me", (me) => profileSection(me, timeZones)),
    live("accounts", ({ accounts }) => accountsSection(accounts)),
    live("memory/settings", ({ settings }) => memorySection(settings)),
    live("memory/settings", ({ settings }) => modelsSection(settings)),
    live("usage", usageSection),
    live("sites", ({ sites }) => sitesSection(sites)),
    live("tokens", ({ tokens }) => tokens.length > 0 && browsersSection(tokens)),
    live("api-tokens", ({ tokens }) => apiTokensSection(tokens)),
  ]);
  return page(
    { title: say("Settings"), actions: [button(say("Sign out"), signOut)] },
    sections,
    dataSection(),
  );
}
