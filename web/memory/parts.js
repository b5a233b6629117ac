// What the pages of records share.

import { h } from "../dom.js";
import { recordHref } from "../router.js";

const RECORD_ID = /\b((?:seq|pending|ledger):\d+|doc:\S+)/;

/** @param {import("../types.js").MemoryRecord} fact */
export function isCurrent(fact) {
  return ["live", "pending", "archived"].includes(fact.state);
}

/**
 * Each id in them opens its record.
 * @param {string[]} notes
 */
export function footnotes(notes) {
  const linked = (/** @type {string} */ note) =>
    note.split(RECORD_ID).map((part, index) => (index % 2 ? h("a", { href: recordHref(part) }, part) : part));
  return h(
    "ul",
    { class: "footnotes" },
    notes.map((note) => h("li", {}, linked(note))),
  );
}
