// The chat's page: a conversation under its title.

import { call, get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { href, refresh, remember } from "../router.js";
import { changes, forgetCopies, kept, person } from "../state.js";
import { say } from "../strings.js";
import { button, dialog, field, guarded, iconButton } from "../widgets.js";
import { Conversation } from "./conversation.js";
import { modelButtons } from "./models.js";

/** @type {Map<string, Conversation>} Those whose turns may still be running. */
const open = new Map();
let hasGreeted = false;

changes.addEventListener("arrived", (event) => {
  const { detail } = /** @type {CustomEvent<import("../reminders.js").Arrival>} */ (event);
  guarded(() => open.get(detail.conversationId)?.catchUp(detail))();
});

/** Stops their turns too, and nothing more of those is kept. */
export function forgetConversations() {
  for (const conversation of open.values()) conversation.discard();
  open.clear();
}

/**
 * @param {import("../types.js").Route} route
 * @returns {Promise<import("../types.js").Page>}
 */
export async function chatPage({ path: [, named], query }) {
  const id = named ?? newId();
  if (!named) remember(href(["chat", id]));
  for (const [key, each] of open) if (!each.isBusy) open.delete(key);
  const conversation = open.get(id) ?? new Conversation(id);
  if (!open.has(id) && named) await conversation.load();
  open.set(id, conversation);
  const greets = !named && (await shouldGreet());

  const heading = h("h1");
  const actions = h(
    "div",
    { class: "row chat-actions" },
    modelButtons(conversation),
    iconButton("edit", say("Rename this conversation"), () => rename(conversation)),
    iconButton("trash", say("Erase this conversation"), () => remove(conversation)),
  );
  conversation.column.querySelector(".welcome")?.remove();
  conversation.column.prepend(welcome(conversation));
  const bar = h("header", { class: "bar" }, heading, actions);
  return {
    title: conversation.title ?? "",
    node: h("div", { class: "page chat" }, bar, conversation.scroller, conversation.composer.node),
    shown() {
      conversation.showNameIn(heading);
      conversation.composer.fit();
      conversation.showTheEnd();
      if (!matchMedia("(pointer: coarse)").matches) conversation.composer.input.focus();
      if (query.has("at")) guarded(() => conversation.reveal(Number(query.get("at"))))();
      if (greets && !hasGreeted) conversation.run({ opening: true });
      hasGreeted ||= greets;
    },
  };
}

/** Mercury speaks first to someone whose name it does not know, but not in every new chat. */
async function shouldGreet() {
  if (person.me.name || hasGreeted) return false;
  return person.hasJustSignedIn || !(await get("conversations", { limit: 1 })).conversations.length;
}

/** @param {Conversation} conversation */
function welcome({ composer }) {
  const { name } = person.me;
  const starter = (/** @type {string} */ label, /** @type {string} */ text) =>
    button(label, () => composer.write(text));
  return h(
    "div",
    { class: "welcome" },
    h("img", { src: "app/icon.svg", alt: "", width: 44, height: 44 }),
    h("h2", {}, name ? say("How can I help, {name}?", { name }) : say("How can I help?")),
    h(
      "div",
      { class: "row" },
      starter(say("Remember something"), say("remember:").concat(" ")),
      starter(say("Pin a rule"), say("pin this:").concat(" ")),
      starter(say("See the commands"), "/"),
    ),
  );
}

/** @param {Conversation} conversation */
async function rename(conversation) {
  const input = h("input", { value: conversation.title, maxlength: 100, required: true, pattern: ".*\\S.*" });
  const content = {
    title: say("Rename this conversation"),
    body: [field(say("Title"), input)],
    action: say("Save"),
  };
  await dialog(content, async () => {
    const address = withQuery("conversation", { id: conversation.id });
    conversation.title = (await call("PATCH", address, { title: input.value })).title;
    changes.dispatchEvent(new Event("conversations"));
    refresh();
  });
}

/** @param {Conversation} conversation */
async function remove({ id }) {
  const body = [
    h("p", {}, say("Erased: its messages, its summaries, and its sessions with their notes.")),
    h(
      "p",
      {},
      say("What remains: facts and wiki pages that were saved in it, the chat app's own copy, and backups."),
    ),
  ];
  const content = {
    title: say("Erase this conversation for good?"),
    body,
    action: say("Erase"),
    isDangerous: true,
  };
  const erasing = async () => {
    const address = withQuery("conversation", { id });
    if ((await get(address)).messages.length) await call("DELETE", address);
  };
  if (await dialog(content, erasing)) {
    remember(href(["chat"]));
    kept.set(`draft.${id}`, null);
    forgetCopies();
  }
}

function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}
