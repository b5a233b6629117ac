// Erasing goes through the same command and confirmation as in any chat, so the server says what remains.

import { command } from "./commands.js";
import { h } from "./dom.js";
import { say } from "./strings.js";
import { dialog } from "./widgets.js";

/**
 * Resolves to whether it was erased.
 * @param {string} what What follows `/erase`.
 */
export async function erase(what) {
  const { pending, answer } = await command(`/erase ${what}`);
  if (!pending) throw new Error(answer);
  const [title = "", ...lines] = (pending.command ?? "").split("\n");
  const body = lines.filter(Boolean).map((line) => h("p", {}, line));
  const isErased = await dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    const { answer: outcome } = await command(pending.token);
    if (outcome !== say("Erased.")) throw new Error(outcome);
  });
  if (!isErased) await command("/decline");
  return isErased;
}
