// Controls that do what a command does simply send it.

import { streamTurn } from "./api.js";
import { h } from "./dom.js";
import { say } from "./strings.js";
import { dialog } from "./widgets.js";

/**
 * @param {string | undefined} text
 * @param {string} [conversationId]
 */
export async function runCommand(text, conversationId) {
  const events = [];
  for await (const event of await streamTurn({ text, conversationId })) events.push(event);
  const last = events.at(-1);
  if (last?.type === "error") throw new Error(last.message);
  // The server tells of a new link only once, so this must be seen.
  for (const notice of last?.notices ?? [])
    await dialog({ title: "Mercury", body: [h("p", {}, notice)], action: say("Close") });
  return {
    pending: events.find((each) => each.type === "pending"),
    answer: last?.text ?? "",
  };
}

/**
 * Resolves to whether it was erased.
 * @param {string} target What follows `/erase`.
 */
export async function confirmAndErase(target) {
  const { pending, answer } = await runCommand(`/erase ${target}`);
  if (!pending) throw new Error(answer);
  const [title = "", ...lines] = (pending.command ?? "").split("\n");
  const body = lines.filter(Boolean).map((line) => h("p", {}, line));
  const isErased = await dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    const { answer: outcome } = await runCommand(pending.token);
    if (outcome !== say("Erased.")) throw new Error(outcome);
  });
  if (!isErased) await runCommand("/decline");
  return isErased;
}
