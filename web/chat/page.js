// The chat page, which shows one conversation with its title and actions.

import { get, hasStatus, withQuery } from "../api.js";
import { h } from "../dom.js";
import { markSeen } from "../reminders/arrivals.js";
import { href, navigate, replaceUrl } from "../router.js";
import { person } from "../state.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { newId } from "../unsent.js";
import { button, dialog, field, guardAction, iconButton } from "../widgets.js";
import { Conversation } from "./conversation.js";
import { modelButtons } from "./models.js";
import { discardUnsent, outbox } from "./outbox.js";

let hasGreeted = false;

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("../types.js").Page>}
 */
export async function chatPage({ path: [, routeId], query, read, signal }) {
  const id = routeId ?? newId();
  if (!routeId) replaceUrl(href(["chat", id]));
  const conversation = new Conversation(id, signal);
  await conversation.open().catch(async (error) => {
    // Reading something through the page has it built again once the server can be reached.
    await read("me");
    throw error;
  });
  let wantsGreeting = !routeId && (await shouldGreet());

  const actions = h(
    "div",
    { class: "row chat-actions" },
    modelButtons(conversation),
    iconButton("edit", say("Rename this conversation"), () => rename(conversation)),
    iconButton("trash", say("Erase this conversation"), () => eraseConversation(conversation)),
  );
  conversation.column.prepend(welcome(conversation));
  const bar = h("header", { class: "bar" }, conversation.heading, actions);
  return {
    title: conversation.title ?? "",
    node: h("div", { class: "page chat" }, bar, conversation.scroller, conversation.composer.node),
    onShow() {
      conversation.composer.fitHeight();
      conversation.composer.focus();
      conversation.scrollToBottom();
      if (query.has("at")) guardAction(() => conversation.scrollToMessage(Number(query.get("at"))))();
      if (wantsGreeting) conversation.send({ opening: true });
      [hasGreeted, wantsGreeting] = [hasGreeted || wantsGreeting, false];
      markSeen();
    },
  };
}

/** Mercury greets a person with no known name in their first conversation only. */
async function shouldGreet() {
  if (person.me.name || hasGreeted || outbox().length) return false;
  const { conversations, answering } = await get("conversations", { limit: 1, turns: "true" });
  return !conversations.length && !Object.keys(answering).length;
}

/** @param {Conversation} conversation */
function welcome({ composer }) {
  const { name } = person.me;
  const starter = (/** @type {string} */ label, /** @type {string} */ text) =>
    button(label, () => composer.setDraft(text));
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
  const input = h("input", {
    value: conversation.name,
    maxlength: 100,
    required: true,
    pattern: ".*\\S.*",
    dir: "auto",
  });
  input.select();
  const content = {
    title: say("Rename this conversation"),
    body: [field(say("Title"), input)],
    action: say("Save"),
  };
  const address = withQuery("conversation", { id: conversation.id });
  await dialog(content, () => write("PATCH", address, { title: input.value }));
}

/** @param {Conversation} conversation */
async function eraseConversation({ id }) {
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
  await dialog(content, async () => {
    await write("DELETE", withQuery("conversation", { id })).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    discardUnsent(id);
    navigate(href(["chat"]));
  });
}
