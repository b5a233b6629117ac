// State shared across the app: the signed-in user, this tab's storage, the theme and change events.

import { get } from "./api.js";
import { setCatalog } from "./strings.js";

/** Fires `name`, `language`, `conversations`, `arrived` or `erased`, so that views can update. */
export const appEvents = new EventTarget();

export const person = {
  /** @type {import("./types.js").Me} */
  me: { name: null, language: null, timeZone: null },
  account: "",
  /** @type {Record<string, string>} This maps each language code to the language's native name. */
  languages: {},
  hasJustSignedIn: false,
};

/** Holds data that must survive a reload but is not stored on the server, such as drafts. */
export const tabStorage = {
  /** @param {string} key */
  get: (key) => JSON.parse(sessionStorage.getItem(`mercury.${key}`) ?? "null"),
  /**
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    try {
      if (value) sessionStorage.setItem(`mercury.${key}`, JSON.stringify(value));
      else sessionStorage.removeItem(`mercury.${key}`);
    } catch {
      // A full storage is ignored, because the transcript itself is on the server.
    }
  },
  clear(prefix = "") {
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith(`mercury.${prefix}`)) sessionStorage.removeItem(key);
    }
  },
};

export async function loadStrings() {
  const catalog = await get("strings", { language: person.me.language ?? "" });
  person.languages = catalog.languages;
  setCatalog(catalog, person.me.timeZone);
}

export async function loadPerson() {
  const [me, { accounts }] = await Promise.all([get("me"), get("accounts")]);
  /** @type {{id: string, current: boolean}[]} */
  const linkedAccounts = accounts;
  person.me = me;
  person.account = linkedAccounts.find((each) => each.current)?.id ?? "";
  if (!linkedAccounts.some((each) => each.id === tabStorage.get("account"))) tabStorage.clear();
  tabStorage.set("account", person.account);
  await loadStrings();
}

/** Reloads the user's profile, because a turn or a form may have changed it. */
export async function refreshPerson() {
  const before = person.me;
  person.me = await get("me");
  appEvents.dispatchEvent(new Event("name"));
  if (before.language !== person.me.language || before.timeZone !== person.me.timeZone) {
    await loadStrings();
    appEvents.dispatchEvent(new Event("language"));
  }
}

/** Clears this tab's saved turns after an erasure, because they may contain the erased text. */
export function clearErasedData() {
  tabStorage.clear("extras.");
  appEvents.dispatchEvent(new Event("erased"));
}

/** @param {string} [choice] This is `light`, `dark` or `system`, and defaults to the saved theme. */
export function applyTheme(choice = localStorage.getItem("mercury.theme") ?? "system") {
  localStorage.setItem("mercury.theme", choice);
  document.documentElement.dataset.theme = choice;
}
