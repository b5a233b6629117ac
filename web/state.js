// Who is signed in, and what this tab keeps for them.

import { get } from "./api.js";
import { setCatalog } from "./strings.js";

/** Fires `name`, `language`, `conversations`, `arrived` or `erased`, so that what shows them is drawn anew. */
export const appEvents = new EventTarget();

export const person = {
  /** @type {import("./types.js").Me} */
  me: { name: null, language: null, timeZone: null },
  account: "",
  /** @type {Record<string, string>} Each by its own name. */
  languages: {},
  hasJustSignedIn: false,
};

/** What must outlast a reload, but is not the server's to keep. */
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
      // It is full. The transcript itself is on the server.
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

/** A turn or a form may have changed their settings. */
export async function refreshPerson() {
  const before = person.me;
  person.me = await get("me");
  appEvents.dispatchEvent(new Event("name"));
  if (before.language !== person.me.language || before.timeZone !== person.me.timeZone) {
    await loadStrings();
    appEvents.dispatchEvent(new Event("language"));
  }
}

/** After an erasure, no copy may stay in this tab. */
export function clearErasedData() {
  tabStorage.clear("extras.");
  appEvents.dispatchEvent(new Event("erased"));
}

/** @param {string} [choice] `light`, `dark` or `system`; the saved one if left out. */
export function applyTheme(choice = localStorage.getItem("mercury.theme") ?? "system") {
  localStorage.setItem("mercury.theme", choice);
  document.documentElement.dataset.theme = choice;
}
