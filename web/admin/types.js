// What the routes under /admin return, and what a tab of the Admin area is made of.

/** @typedef {{actions?: import("../dom.js").Child[], content: (import("../dom.js").Child | import("../dom.js").Child[])[]}} Tab */

/**
 * @typedef {object} Person
 * @property {string[]} accounts
 * @property {string | null} name
 * @property {string[]} roles
 * @property {string[]} fixedRoles
 * @property {string | null} lastSeen
 * @property {boolean} disabled
 * @property {boolean} invitationOpen
 */

/**
 * @typedef {object} Room
 * @property {string} room
 * @property {string | null} name
 * @property {boolean | null} hasGuests
 * @property {string | null} lastSeen
 * @property {boolean} keepsHistory
 * @property {number} facts
 * @property {string[]} sources
 */

/** @typedef {"person" | "room" | "model" | "day"} Grouping */
/** @typedef {{name: string | null, turns: number, tokens: number, cost: number | null, unpricedTokens: number}} Counts */
/** @typedef {Counts & Partial<Record<Grouping, string | null>>} UsageRow */
/** @typedef {{rows: UsageRow[], since: string, until: string, currency: string}} Usage */

/** @typedef {{kind: "instance" | "person" | "room", id: string | null, name: string | null, tokens: number, spent: number}} Budget */

/**
 * @typedef {object} AuditEntry
 * @property {string} timestamp
 * @property {string} actor
 * @property {string | null} actorName
 * @property {string} label
 * @property {string | null} subject
 * @property {string | null} subjectName
 * @property {string} detail
 */

export {};
