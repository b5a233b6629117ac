// Puts a conversation's stored messages, its turns and its unsent messages into one list, each of them once.

import { serverNow } from "../api.js";

/** @typedef {import("../types.js").Message} Message */
/** @typedef {import("../types.js").Turn} Turn */
/** @typedef {import("./outbox.js").Outgoing} Outgoing */

/**
 * @typedef {object} Item
 * @property {"question" | "answer" | "aside"} kind
 * @property {string} text
 * @property {number} [position]
 * @property {string} [messageId]
 * @property {import("../types.js").Attachment[]} [files]
 * @property {import("../types.js").TurnEvent[]} [events]
 * @property {boolean} [isRunning]
 * @property {Outgoing} [outgoing] This is set while the server does not have the question.
 */

const MAX_TURN_MS = 5 * 60_000;
const STOPPED = [{ type: "final", interrupted: true }];

/**
 * @param {{messages: Message[], turns: Turn[], unsent: Outgoing[], isFromStart: boolean}} conversation
 * @returns {Item[]}
 */
export function arrange({ messages, turns, unsent, isFromStart }) {
  const storedIds = new Set(messages.map((each) => each.messageId));
  const unfinished = turns.filter((each) => each.state !== "done");
  const answers = new Map(turns.filter((each) => each.isAnswerStored).map((each) => [each.position, each]));
  const firstShown = isFromStart ? 0 : (messages[0]?.position ?? 0);
  // The transcript lacks these, as they are commands, failures, or turns on a server that keeps no text.
  const unstored = turns.filter(
    (each) =>
      each.state === "done" && each.events && !each.isAnswerStored && (each.position ?? 0) >= firstShown,
  );
  /** @type {Item[]} */
  const items = [];

  const addQuestion = (/** @type {Turn} */ turn) => {
    if (!storedIds.has(turn.messageId) && (turn.text || turn.files?.length)) items.push(questionOf(turn));
  };
  const addUnstoredBefore = (/** @type {number} */ position) => {
    for (const turn of unstored.filter((each) => (each.position ?? 0) < position)) {
      unstored.splice(unstored.indexOf(turn), 1);
      addQuestion(turn);
      const { messageId, events } = turn;
      items.push({ kind: "answer", text: events?.at(-1)?.text ?? "", messageId, events });
    }
  };
  const markUnanswered = () => {
    const { kind, position } = items.at(-1) ?? {};
    if (kind === "question") items.push({ kind: "answer", text: "", events: STOPPED, position });
  };

  // An answer is stored just before its turn ends, and must not be shown beside its own stream.
  const running = messages.find((each) => each.messageId && each.messageId === unfinished[0]?.messageId);
  for (const message of messages) {
    const { role, content: text, position, messageId, attachments: files, aside, interrupted } = message;
    addUnstoredBefore(position);
    if (role === "user") {
      markUnanswered();
      items.push({ kind: "question", text, position, messageId, files });
    } else if (running && position > running.position) continue;
    else if (aside === "advisor") items.push({ kind: "aside", text, position });
    else {
      const turn = answers.get(position);
      if (turn) addQuestion(turn);
      const events = turn?.events ?? [
        { type: "final", interrupted, files: message.files, sources: message.sources },
      ];
      items.push({ kind: "answer", text, position, messageId: turn?.messageId, events });
    }
  }
  addUnstoredBefore(Number.POSITIVE_INFINITY);
  if (!running && !mayBeAnsweredElsewhere(messages.at(-1), turns)) markUnanswered();
  for (const turn of unfinished) {
    addQuestion(turn);
    if (turn === unfinished[0])
      items.push({ kind: "answer", text: "", messageId: turn.messageId, isRunning: true });
  }
  for (const outgoing of unsent) {
    const { messageId, text = "" } = outgoing.body;
    if (storedIds.has(messageId) || turns.some((each) => each.messageId === messageId)) continue;
    const files = outgoing.files.map(({ name }) => ({ name }));
    items.push({ kind: "question", text, messageId, files, outgoing });
  }
  return items;
}

/**
 * @param {Turn} turn
 * @returns {Item}
 */
function questionOf({ messageId, text = "", files = [], events = [] }) {
  const heardIn = (/** @type {string} */ name) =>
    events.find((each) => each.type === "transcript" && each.name === name)?.text;
  return {
    kind: "question",
    text,
    messageId,
    files: files.map((name) => ({ name, transcript: heardIn(name) })),
  };
}

/**
 * A recent message with no turn may come from another client of the API, which is still waiting for the answer.
 * @param {Message | undefined} last
 * @param {Turn[]} turns
 */
function mayBeAnsweredElsewhere(last, turns) {
  if (!last || last.interrupted || turns.some((each) => each.messageId === last.messageId)) return false;
  return serverNow() - Date.parse(last.timestamp) < MAX_TURN_MS;
}
