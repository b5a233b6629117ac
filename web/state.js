// The signed-in person and the theme.

import { get, token } from "./api.js";
import { Subscription } from "./store.js";
import { setCatalog } from "./strings.js";
import { unsent } from "./unsent.js";

/** Fires `name` when the person's name, account or roles may have changed, and `language` for language or zone. */
export const appEvents = new EventTarget();

export const person = {
  /** @type {import("./types.js").Me} */
  me: { name: null, language: null, timeZone: null },
  account: "",
  isAdmin: false,
  /** The token that `account` was read with. Another tab may have replaced it since. */
  token: "",
  /** @type {Record<string, string>} This maps each language code to the language's native name. */
  languages: {},
};

/** Holds what one tab needs while it goes through a sign-in. */
export const tabStorage = {
  /** @param {string} key */
  get: (key) => JSON.parse(sessionStorage.getItem(`mercury.${key}`) ?? "null"),
  /**
   * @param {string} key
   * @param {unknown} value
   */
  set: (key, value) => sessionStorage.setItem(`mercury.${key}`, JSON.stringify(value)),
};

/** @param {import("./types.js").Me} [me] */
export async function loadStrings({ language, timeZone } = person.me) {
  const catalog = await get("strings", { language: language ?? "" });
  person.languages = catalog.languages;
  setCatalog(catalog, timeZone);
}

export async function loadPerson() {
  const usedToken = token.get() ?? "";
  /** @type {[import("./types.js").Me, {accounts: {id: string, current: boolean}[]}]} */
  const [me, { accounts }] = await Promise.all([get("me"), get("accounts")]);
  // Drafts outlast a sign-in that has expired, but only for the same person.
  if (!accounts.some((each) => each.id === unsent.get("owner"))) await unsent.clear();
  Object.assign(person, { me, account: accounts.find((each) => each.current)?.id ?? "", token: usedToken });
  unsent.set("owner", person.account);
  await loadStrings();
}

/**
 * Keeps `person.me` current, since a turn, another tab or another app may change it.
 * @param {AbortSignal} signal
 */
export function watchPerson(signal) {
  const update = async (/** @type {import("./store.js").Read} */ read) => {
    const [me, { roles }] = await Promise.all([read("me"), read("accounts")]);
    person.isAdmin = roles.includes("admin");
    const isReworded = me.language !== person.me.language || me.timeZone !== person.me.timeZone;
    if (isReworded) await loadStrings(me);
    person.me = me;
    appEvents.dispatchEvent(new Event(isReworded ? "language" : "name"));
  };
  new Subscription(update).markStale().open(signal);
}

/** @param {string} [choice] This is `light`, `dark` or `system`, and defaults to the saved theme. */
export function applyTheme(choice = localStorage.getItem("mercury.theme") ?? "system") {
  localStorage.setItem("mercury.theme", choice);
  document.documentElement.dataset.theme = choice;
}
