// Controls that do what a command does simply send it.

import { turn } from "./api.js";

/**
 * @param {string | undefined} text
 * @param {string} [conversationId]
 */
export async function command(text, conversationId) {
  const events = [];
  for await (const event of await turn({ text, conversationId })) events.push(event);
  const last = events.at(-1);
  return {
    pending: events.find((each) => each.type === "pending"),
    answer: last?.text ?? last?.message ?? "",
  };
}
