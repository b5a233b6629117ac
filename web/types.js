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
 * @property {boolean} [failed]
 * @property {string} [name]
 * @property {string[]} [notices]
 * @property {MadeFile[]} [files]
 * @property {Citation[]} [sources]
 * @property {{name: string, text?: string}} [file] A finished turn lists it without its text.
 */

/** @typedef {{name: string | null, language: string | null, timeZone: string | null, version?: string}} Me */
/** @typedef {{name: string, transcript?: string}} Attachment */
/** @typedef {{messageId?: string, aside?: string, interrupted?: boolean, attachments?: Attachment[], files?: MadeFile[], sources?: Citation[]}} MessageDetails */
/** @typedef {{id: string, source: string, path: string, title: string, location: string, url: string}} Place */
/** @typedef {Place & {number: number}} Citation */
/** @typedef {Place & {text: string}} Passage */
/** @typedef {{state: string, stateLabel: string, failures: number, syncedAt: string | null, problem: string | null}} SourceState */
/** @typedef {{name: string, kind: string, role: string | null, documents: number, address?: string, rooms?: string[]} & SourceState} Source */
/** @typedef {{id: string, name: string, type: string}} MadeFile */
/** @typedef {{role: string, content: string, timestamp: string, position: number} & MessageDetails} Message */
/** @typedef {Message & {conversationId: string, channel: string}} MessageHit */
/** @typedef {{conversationId: string, title: string | null, firstWords: string | null, preview: string}} ConversationSummary */
/** @typedef {{name: string, summary: string, takesArgument: boolean}} Command */
/** @typedef {{offered: number, opened: number, cited: number}} UsageCounts */

/**
 * A turn that the server keeps. After an erasure, a finished one has only its `messageId` and `state`.
 * @typedef {object} Turn
 * @property {string} messageId
 * @property {"waiting" | "running" | "done"} state
 * @property {string} [text]
 * @property {string[]} [files]
 * @property {string} [decides] The id of the confirmation that it settles.
 * @property {TurnEvent[]} [events]
 * @property {number} [position] The position of its answer or, if that is not stored, of the message before.
 * @property {boolean} [isAnswerStored]
 */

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
 * @property {string} started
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
 * @property {boolean} [isCut]
 */

/** @typedef {{path: string[], query: URLSearchParams}} Route */

/**
 * A page is built again when what it got from `read` changes. The signal is aborted when the page is left.
 * @typedef {Route & {read: import("./store.js").Read, signal: AbortSignal}} PageRequest
 */

/**
 * Each route's page function returns this, and the shell displays it.
 * @typedef {object} Page
 * @property {string} title
 * @property {HTMLElement} node
 * @property {() => void} [onShow] It is called once the page is in the DOM, so it can focus or scroll.
 * @property {(event: KeyboardEvent) => void} [onKey]
 */

export {};
