// Renders stored messages, merged with what only this tab saved: commands, reasoning, tool calls and errors.

import { serverNow } from "../api.js";
import { tabStorage } from "../state.js";
import { mutedRow, Reply, userMessage } from "./messages.js";

/**
 * @typedef {object} LocalTurn
 * @property {number} position The position of the turn's stored answer, or else of the preceding message.
 * @property {import("../types.js").TurnEvent[]} events
 * @property {{typed: string, text: string}} [unstored] This is set if the server stored no answer.
 */

const MAX_LOCAL_TURNS = 100;
const MAX_TURN_MS = 5 * 60_000;

/**
 * @param {string} conversationId
 * @param {LocalTurn} turn
 */
export function saveLocalTurn(conversationId, turn) {
  const turns = [...loadLocalTurns(conversationId), turn].slice(-MAX_LOCAL_TURNS);
  tabStorage.set(`extras.${conversationId}`, turns);
}

/**
 * @param {string} conversationId
 * @returns {LocalTurn[]}
 */
function loadLocalTurns(conversationId) {
  return tabStorage.get(`extras.${conversationId}`) ?? [];
}

/**
 * @param {string} conversationId
 * @param {import("../types.js").Message[]} messages
 * @param {{isFirstPage: boolean, isLastPage: boolean, retry: (text: string) => unknown}} options
 */
export async function renderMessages(conversationId, messages, { isFirstPage, isLastPage, retry }) {
  const localTurns = loadLocalTurns(conversationId);
  /** @type {HTMLElement[]} */
  const nodes = [];
  /** @type {Promise<void>[]} */
  const rendering = [];
  let unanswered = "";

  /** @type {(text: string, files?: import("../types.js").Attachment[]) => void} */
  const addQuestion = (text, files = []) => {
    unanswered = text;
    nodes.push(userMessage(text, files));
  };
  const addAnswer = (/** @type {string} */ text, /** @type {LocalTurn["events"]} */ events) => {
    const [reply, typed] = [new Reply(), unanswered];
    for (const event of events) reply.apply(event);
    reply.setText(text);
    rendering.push(reply.finish(typed ? () => retry(typed) : undefined));
    nodes.push(reply.node);
    unanswered = "";
  };
  const addUnstored = (/** @type {(position: number) => boolean} */ isHere) => {
    for (const { position, events, unstored } of localTurns) {
      if (!unstored || !isHere(position)) continue;
      if (unstored.typed) addQuestion(unstored.typed);
      addAnswer(unstored.text, events);
    }
  };

  const stopped = [{ type: "final", interrupted: true }];
  if (isFirstPage) addUnstored((position) => position < (messages[0]?.position ?? Number.POSITIVE_INFINITY));
  for (const [
    index,
    { role, content, position, timestamp, aside, interrupted, attachments },
  ] of messages.entries()) {
    const localTurn = localTurns.find((turn) => turn.position === position && !turn.unstored);
    if (role === "user") addQuestion(content, attachments);
    else if (aside === "advisor") nodes.push(mutedRow(content));
    else addAnswer(content, localTurn?.events ?? (interrupted ? stopped : []));
    nodes.at(-1)?.setAttribute("data-position", String(position));
    addUnstored((each) => each === position);
    // A recent message with no answer may belong to a turn that is still running in another tab.
    const mayBeRunning = !interrupted && serverNow() - Date.parse(timestamp) < MAX_TURN_MS;
    const next = messages[index + 1];
    if (unanswered && (next ? next.role === "user" : isLastPage && !mayBeRunning)) addAnswer("", stopped);
  }
  await Promise.all(rendering);
  return nodes;
}
