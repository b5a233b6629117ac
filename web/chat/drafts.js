// Each conversation's draft: the text and the files in its message box.

import { unsent } from "../unsent.js";

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {import("../unsent.js").UnsentFile[]} files
 * @property {string} [problem] Why it came back from the outbox.
 * @property {string} [messageId] The id that it had there. It is dropped as soon as the draft is edited.
 */

const PREFIX = "draft.";

export const drafts = {
  keyOf: (/** @type {string} */ conversationId) => PREFIX + conversationId,
  /**
   * @param {string} conversationId
   * @returns {Draft}
   */
  get: (conversationId) => unsent.get(PREFIX + conversationId) ?? { text: "", files: [] },
  /**
   * @param {string} conversationId
   * @param {Draft} draft
   */
  set: (conversationId, draft) =>
    unsent.set(PREFIX + conversationId, draft.text || draft.files.length ? draft : null),
  conversationIds: () => unsent.keys(PREFIX).map((key) => key.slice(PREFIX.length)),
};
