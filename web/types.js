// Shared JSDoc types. Those for API responses must match `openapi.yaml`.

/**
 * @typedef {object} TurnEvent
 * @property {string} type
 * @property {string} [chunk]
 * @property {string} [id]
 * @property {string} [toolCallId]
 * @property {string} [label]
 * @property {string} [detail]
 * @property {"success" | "failed" | "pending"} [outcome]
 * @property {string} [service]
 * @property {string} [url]
 * @property {string} [text]
 * @property {string} [message]
 * @property {string} [command]
 * @property {string} [token]
 * @property {string} [pendingNote]
 * @property {boolean} [interrupted]
 * @property {string[]} [notices]
 * @property {{name: string, text: string}} [file]
 */

/** @typedef {{name: string | null, language: string | null, timeZone: string | null}} Me */
/** @typedef {{name: string, transcript?: string}} Attachment */
/** @typedef {{aside?: string, interrupted?: boolean, attachments?: Attachment[]}} MessageDetails */
/** @typedef {{role: string, content: string, timestamp: string, position: number} & MessageDetails} Message */
/** @typedef {Message & {conversationId: string, channel: string}} MessageHit */
/** @typedef {{conversationId: string, title: string | null, firstWords: string | null, preview: string}} ConversationSummary */
/** @typedef {{name: string, summary: string, takesArgument: boolean}} Command */
/** @typedef {{offered: number, opened: number, cited: number}} UsageCounts */

/**
 * @typedef {object} Confirmation
 * @property {string} id
 * @property {string} channel
 * @property {string | null} conversationId
 * @property {string} summary
 * @property {{label: string}[]} choices
 * @property {number} expiresAt
 * @property {boolean} erases
 * @property {boolean} offer
 */

/**
 * @typedef {object} MemoryRecord
 * @property {string} id
 * @property {"fact" | "ruling" | "handoff" | "session" | "page"} kind
 * @property {string} text
 * @property {string[]} footnotes
 * @property {string} timestamp
 * @property {string} state
 * @property {boolean} pinned
 * @property {string} page
 * @property {string | null} staleSince
 * @property {string | null} replacedBy
 * @property {UsageCounts} counts
 * @property {MessageHit[]} sourceWords
 * @property {{id: string, text: string, timestamp: string}[]} earlier
 * @property {string} summary
 * @property {string | null} note
 * @property {MemoryRecord[]} facts
 * @property {string[]} otherParts
 */

/**
 * @typedef {object} MemoryRow
 * @property {string} title
 * @property {string} [id]
 * @property {string} [timestamp]
 * @property {string} [started]
 * @property {boolean} [stale]
 * @property {number} [count]
 * @property {string[]} [models]
 * @property {boolean} [hasNote]
 * @property {string} [text]
 * @property {boolean} [editable]
 * @property {boolean} [readable]
 */

/** @typedef {{path: string[], query: URLSearchParams}} Route */

/**
 * Each route's page function returns this, and the shell displays it.
 * @typedef {object} Page
 * @property {string} title
 * @property {HTMLElement} node
 * @property {() => void} [onShow] It is called once the page is in the DOM, so it can focus or scroll.
 * @property {(event: KeyboardEvent) => void} [onKey]
 */

export {};
