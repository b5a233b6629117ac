// The person's settings.

import { get } from "../api.js";
import { page } from "../layout.js";
import { signOut } from "../sign-in.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";
import { accountsSection, browsersSection, sitesSection } from "./access.js";
import { dataSection, memorySection } from "./data.js";
import { modelsSection, usageSection } from "./models.js";
import { profileSection } from "./profile.js";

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
