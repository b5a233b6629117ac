// Messages wait here until the server has stored them. Any tab may send one, any number of times, because the
// server answers each `messageId` once.

import { hasStatus, isTemporary, postTurn, token } from "../api.js";
import { person } from "../state.js";
import { refreshAllTabs } from "../store.js";
import { say } from "../strings.js";
import { newId, unsent, unsentEvents, unsentFiles } from "../unsent.js";
import { errorMessage, toast } from "../widgets.js";
import { drafts } from "./drafts.js";

/** @typedef {{id: string, choice?: number, decline?: boolean}} Decision */
/** @typedef {{messageId?: string, text?: string, opening?: boolean, decision?: Decision}} Body */
/**
 * @typedef {object} Outgoing
 * @property {Body & {messageId: string, conversationId: string}} body
 * @property {import("../unsent.js").UnsentFile[]} files
 * @property {number} queuedAt
 */

const PREFIX = "outbox.";
const RETRY_MS = 2000;
const TIMEOUT_MS = { text: 30_000, files: 15 * 60_000 };
// The server remembers a `messageId` for two days. An older message is also unlikely to be wanted as it is.
const MAX_AGE_MS = 24 * 60 * 60_000;

/** Fires `sent` with `{outgoing, files}` as its detail, and `problem` when an attempt fails. */
export const outboxEvents = new EventTarget();
/** @type {Map<string, string>} This holds why each conversation's oldest message is still here. */
export const sendingProblems = new Map();
/** @type {Set<string>} */
const conversationsBeingSent = new Set();

/** @param {string} [conversationId] */
export function outbox(conversationId) {
  /** @type {Outgoing[]} */
  const all = unsent.keys(PREFIX).map(unsent.get).filter(Boolean);
  return all
    .filter(({ body }) => !conversationId || body.conversationId === conversationId)
    .sort((a, b) => a.queuedAt - b.queuedAt);
}

/**
 * @param {string} conversationId
 * @param {Body} body
 * @param {Outgoing["files"]} [files]
 */
export function enqueue(conversationId, body, files = []) {
  const queuedAt = Math.max(Date.now(), (outbox(conversationId).at(-1)?.queuedAt ?? 0) + 1);
  const outgoing = {
    body: { ...body, messageId: body.messageId ?? newId(), conversationId },
    files,
    queuedAt,
  };
  if (!unsent.set(keyOf(outgoing), outgoing)) throw new Error(say("That is too large to send."));
  sendAll(conversationId);
}

/**
 * Takes a message out of the outbox, and puts it in the message box before anything typed since.
 * @param {Outgoing} outgoing
 * @param {string} [problem]
 */
export function returnToDraft(outgoing, problem) {
  const { conversationId, text, messageId } = outgoing.body;
  if (!unsent.get(keyOf(outgoing))) return; // Another tab has dealt with it.
  const draft = drafts.get(conversationId);
  const files = [...outgoing.files, ...draft.files];
  unsent.set(keyOf(outgoing), null);
  const whole = [text, draft.text].filter(Boolean).join("\n\n");
  const isUnchanged = !draft.text && !draft.files.length;
  drafts.set(conversationId, { text: whole, files, problem, messageId: isUnchanged ? messageId : undefined });
  if (problem && !(text || outgoing.files.length)) toast(problem);
}

/** @param {string} conversationId */
export function discardUnsent(conversationId) {
  for (const outgoing of outbox(conversationId)) returnToDraft(outgoing);
  drafts.get(conversationId).files.forEach(unsentFiles.delete);
  drafts.set(conversationId, { text: "", files: [] });
}

/** @param {AbortSignal} signal */
export function keepSending(signal) {
  const sendEverything = () => new Set(outbox().map(({ body }) => body.conversationId)).forEach(sendAll);
  const timer = setInterval(sendEverything, RETRY_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("online", sendEverything, { signal });
  unsentEvents.addEventListener("change", forgetOldProblems, { signal });
  sendingProblems.clear();
  sendEverything();
}

/** @param {string} conversationId */
async function sendAll(conversationId) {
  if (conversationsBeingSent.has(conversationId)) return;
  conversationsBeingSent.add(conversationId);
  for (let next = outbox(conversationId)[0]; next; next = outbox(conversationId)[0]) {
    try {
      if (!(await send(next))) break;
    } catch (error) {
      if (isTemporary(error) || hasStatus(error, 401)) {
        sendingProblems.set(conversationId, errorMessage(error));
        outboxEvents.dispatchEvent(new Event("problem"));
        break;
      }
      returnToDraft(next, errorMessage(error));
    }
  }
  conversationsBeingSent.delete(conversationId);
}

/**
 * Resolves to false, and sends nothing, if someone else may have signed in since the message was written.
 * @param {Outgoing} outgoing
 */
async function send(outgoing) {
  if (Date.now() - outgoing.queuedAt > MAX_AGE_MS)
    throw new Error(say("This waited a day to be sent. Look whether it arrived before you send it again."));
  const files = await Promise.all(outgoing.files.map(readableFile));
  if (token.get() !== person.token) return false;
  const timeout = AbortSignal.timeout(files.length ? TIMEOUT_MS.files : TIMEOUT_MS.text);
  const response = await postTurn({ ...outgoing.body, detach: true }, files, timeout);
  // The headers mean that the message is stored. Each tab that shows it follows the answer by itself.
  response.body?.cancel().catch(() => {});
  sendingProblems.delete(outgoing.body.conversationId);
  outboxEvents.dispatchEvent(new CustomEvent("sent", { detail: { outgoing, files } }));
  refreshAllTabs();
  unsent.set(keyOf(outgoing), null);
  outgoing.files.forEach(unsentFiles.delete);
  return true;
}

/**
 * A file that cannot be read would make the request fail like a lost connection, and be retried for ever.
 * @param {import("../unsent.js").UnsentFile} saved
 */
async function readableFile(saved) {
  const file = await unsentFiles.get(saved);
  if (
    file &&
    (await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => undefined))
  )
    return file;
  throw new Error(say("{name} can no longer be read. Remove it, and attach it again.", saved));
}

function forgetOldProblems() {
  for (const conversationId of sendingProblems.keys())
    if (!outbox(conversationId).length) sendingProblems.delete(conversationId);
}

/** @param {Outgoing} outgoing */
function keyOf({ body }) {
  return PREFIX + body.messageId;
}
