// What the person has typed or attached and the server does not have yet. All tabs share it, and it survives a
// reload. Signing out deletes it.

const PREFIX = "mercury.unsent.";
const FILES = "files";

/** Fires `change`, with the key as its `detail`, for a change in this tab or in another. */
export const unsentEvents = new EventTarget();

export const unsent = {
  /** @param {string} key */
  get: (key) => JSON.parse(localStorage.getItem(PREFIX + key) ?? "null"),
  /**
   * @param {string} key
   * @param {unknown} value A falsy value deletes the key.
   * @returns {boolean} It is false if the browser's storage is full.
   */
  set(key, value) {
    try {
      if (value) localStorage.setItem(PREFIX + key, JSON.stringify(value));
      else localStorage.removeItem(PREFIX + key);
    } catch {
      return false;
    }
    unsentEvents.dispatchEvent(new CustomEvent("change", { detail: key }));
    return true;
  },
  keys: (start = "") =>
    Object.keys(localStorage)
      .filter((key) => key.startsWith(PREFIX + start))
      .map((key) => key.slice(PREFIX.length)),
  async clear() {
    for (const key of unsent.keys()) localStorage.removeItem(PREFIX + key);
    filesOfThisTab.clear();
    await inDatabase("readwrite", (files) => files.clear());
  },
};

addEventListener("storage", ({ key }) => {
  if (key?.startsWith(PREFIX))
    unsentEvents.dispatchEvent(new CustomEvent("change", { detail: key.slice(PREFIX.length) }));
});

/** @typedef {{id: string, name: string}} UnsentFile */

/** @type {Map<string, File>} This serves a file until it is written, and where the browser cannot write it. */
const filesOfThisTab = new Map();

export const unsentFiles = {
  /**
   * @param {File} file
   * @returns {UnsentFile}
   */
  add(file) {
    const id = newId();
    filesOfThisTab.set(id, file);
    inDatabase("readwrite", (files) => files.put(file, id));
    return { id, name: file.name };
  },
  /**
   * @param {UnsentFile} file
   * @returns {Promise<File | undefined>}
   */
  get: async ({ id }) => (await inDatabase("readonly", (files) => files.get(id))) ?? filesOfThisTab.get(id),
  /** @param {UnsentFile} file */
  delete({ id }) {
    filesOfThisTab.delete(id);
    inDatabase("readwrite", (files) => files.delete(id));
  },
};

/**
 * Keeps a field's text until the returned function is called, so that closing its dialog loses nothing.
 * @param {HTMLInputElement | HTMLTextAreaElement} input
 * @param {string} key
 */
export function keepDraft(input, key) {
  input.value = unsent.get(key) ?? input.value;
  input.addEventListener("input", () => unsent.set(key, input.value));
  return () => unsent.set(key, null);
}

export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * Resolves to the request's result once it is committed, or to undefined if the browser refuses.
 * @param {IDBTransactionMode} mode
 * @param {(files: IDBObjectStore) => IDBRequest} makeRequest
 */
async function inDatabase(mode, makeRequest) {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open("mercury");
    opening.onupgradeneeded = () => opening.result.createObjectStore(FILES);
    [opening.onsuccess, opening.onerror] = [() => resolve(opening.result), reject];
  });
  const transaction = await database.then((opened) => opened.transaction(FILES, mode)).catch(() => undefined);
  if (!transaction) return undefined;
  const request = makeRequest(transaction.objectStore(FILES));
  return new Promise((resolve) => {
    [transaction.oncomplete, transaction.onabort] = [() => resolve(request.result), () => resolve(undefined)];
  });
}
