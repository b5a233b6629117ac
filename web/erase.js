// Erasing goes through the same command and confirmation as in any chat, so the server says what remains.

import { turn } from "./api.js";
import { h } from "./dom.js";
import { say } from "./strings.js";
import { dialog } from "./widgets.js";

/**
 * Resolves to whether it was erased.
 * @param {string} what What follows `/erase`.
 */
export async function erase(what) {
  const { pending, answer } = await send(`/erase ${what}`);
  if (!pending) throw new Error(answer);
  const [title = "", ...lines] = (pending.command ?? "").split("\n");
  const body = lines.filter(Boolean).map((line) => h("p", {}, line));
  const isErased = await dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    const { answer: outcome } = await send(pending.token);
    if (outcome !== say("Erased.")) throw new Error(outcome);
  });
  if (!isErased) await send("/decline");
  return isErased;
}

/** @param {string | undefined} text */
async function send(text) {
  const events = [];
  for await (const event of await turn({ text })) events.push(event);
  const last = events.at(-1);
  return { pending: events.find((each) => each.type === "pending"), answer: last?.text ?? last?.message };
}
