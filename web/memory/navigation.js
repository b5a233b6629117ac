// Section names, breadcrumbs and type-to-search, which the memory pages share.

import { isShortcut } from "../dom.js";
import { href } from "../router.js";
import { say } from "../strings.js";

/** @returns {Record<string, string>} */
export function sectionNames() {
  return {
    facts: say("Facts"),
    pins: say("Pinned rules"),
    topics: say("Topics"),
    retired: say("Retired"),
    lineage: say("Sessions"),
    journal: say("Journal"),
    maintenance: say("Maintenance"),
    files: say("Instruction files"),
  };
}

/**
 * Links back to the overview, with its search query, and to the section that the page was opened from.
 * @param {string | null} [section]
 * @returns {[string, string][]}
 */
export function breadcrumbsTo(section, query = "") {
  const name = sectionNames()[section ?? ""];
  /** @type {[string, string]} */
  const top = [say("Memory"), href(["memory"], { q: query })];
  return section && name ? [top, [name, href(["memory", section])]] : [top];
}

/**
 * Typing anywhere on the page moves the focus to its search box.
 * @param {import("../types.js").Page} page
 * @param {HTMLInputElement} input
 * @returns {import("../types.js").Page}
 */
export function withTypeToSearch(page, input) {
  return {
    ...page,
    onKey(event) {
      if (isShortcut(event) && /^\S$/u.test(event.key)) input.focus();
    },
  };
}
