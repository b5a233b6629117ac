// Runs slash commands for buttons and forms, so that they need no API routes of their own.

import { postTurn, readEvents } from "./api.js";
import { h } from "./dom.js";
import { say } from "./strings.js";
import { dialog } from "./widgets.js";

/**
 * @param {string | undefined} text
 * @param {string} [conversationId]
 */
export async function runCommand(text, conversationId) {
  const events = [];
  for await (const event of readEvents(await postTurn({ text, conversationId }))) events.push(event);
  const last = events.at(-1);
  if (last?.type === "error") throw new Error(last.message);
  // The server announces a newly linked account only once, so notices are shown in a dialog.
  for (const notice of last?.notices ?? [])
    await dialog({ title: "Mercury", body: [h("p", {}, notice)], action: say("Close"), cancel: false });
  return {
    pending: events.find((each) => each.type === "pending"),
    answer: last?.text ?? "",
  };
}

/**
 * Asks the user to confirm an erasure, and resolves to whether the data was erased.
 * @param {string} target The argument of the `/erase` command.
 * @param {import("./dom.js").Child} [footer] It is shown below the list of what goes.
 */
export async function confirmAndErase(target, footer) {
  const { pending, answer } = await runCommand(`/erase ${target}`);
  if (!pending) throw new Error(answer);
  const [title = "", ...lines] = (pending.command ?? "").split("\n");
  const body = [...lines.filter(Boolean).map((line) => h("p", { class: "verbatim" }, line)), footer];
  const isErased = await dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    const { answer: outcome } = await runCommand(pending.token);
    if (outcome !== say("Erased.")) throw new Error(outcome);
  });
  if (!isErased) await runCommand("/decline");
  return isErased;
}
