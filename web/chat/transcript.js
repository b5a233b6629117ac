// Drawing stored messages, together with what only this tab saw: commands, reasoning, tools and errors.

import { now } from "../api.js";
import { kept } from "../state.js";
import { mutedRow, question, Reply } from "./messages.js";

/**
 * @typedef {object} Extra
 * @property {number} position Of the stored answer that it belongs to, or else of the message that it follows.
 * @property {import("../types.js").TurnEvent[]} events
 * @property {{typed: string, text: string}} [unstored] Set when the transcript has no answer for it.
 */

const MOST_EXTRAS = 100;
const LONGEST_TURN_MS = 5 * 60_000;

/**
 * @param {string} conversationId
 * @param {Extra} extra
 */
export function keepExtra(conversationId, extra) {
  kept.set(`extras.${conversationId}`, [...extrasOf(conversationId), extra].slice(-MOST_EXTRAS));
}

/**
 * @param {string} conversationId
 * @returns {Extra[]}
 */
function extrasOf(conversationId) {
  return kept.get(`extras.${conversationId}`) ?? [];
}

/**
 * @param {string} conversationId
 * @param {import("../types.js").Message[]} messages
 * @param {{isFirstPage: boolean, isLastPage: boolean, retry: (text: string) => unknown}} options
 */
export async function drawMessages(conversationId, messages, { isFirstPage, isLastPage, retry }) {
  const extras = extrasOf(conversationId);
  /** @type {HTMLElement[]} */
  const nodes = [];
  /** @type {Promise<void>[]} */
  const drawing = [];
  let asked = "";

  const ask = (/** @type {string} */ text, /** @type {import("../types.js").Attached[]} */ files = []) => {
    asked = text;
    nodes.push(question(text, files));
  };
  const answer = (/** @type {string} */ text, /** @type {Extra["events"]} */ events) => {
    const [reply, typed] = [new Reply(), asked];
    for (const event of events) reply.apply(event);
    reply.write(text);
    drawing.push(reply.finish(typed ? () => retry(typed) : undefined));
    nodes.push(reply.node);
    asked = "";
  };
  const drawUnstored = (/** @type {(position: number) => boolean} */ isHere) => {
    for (const { position, events, unstored } of extras) {
      if (!unstored || !isHere(position)) continue;
      if (unstored.typed) ask(unstored.typed);
      answer(unstored.text, events);
    }
  };

  const stopped = [{ type: "final", interrupted: true }];
  if (isFirstPage) drawUnstored((position) => position < (messages[0]?.position ?? Number.POSITIVE_INFINITY));
  for (const [
    index,
    { role, content, position, timestamp, aside, interrupted, attachments },
  ] of messages.entries()) {
    const own = extras.find((extra) => extra.position === position && !extra.unstored);
    if (role === "user") ask(content, attachments);
    else if (aside === "advisor") nodes.push(mutedRow(content));
    else answer(content, own?.events ?? (interrupted ? stopped : []));
    nodes.at(-1)?.setAttribute("data-position", String(position));
    drawUnstored((each) => each === position);
    const mayBeRunning = !interrupted && now() - Date.parse(timestamp) < LONGEST_TURN_MS; // in another tab
    const next = messages[index + 1];
    if (asked && (next ? next.role === "user" : isLastPage && !mayBeRunning)) answer("", stopped);
  }
  await Promise.all(drawing);
  return nodes;
}
