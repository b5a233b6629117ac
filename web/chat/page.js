// The chat page, which shows one conversation with its title and actions.

import { get, requestJson, withQuery } from "../api.js";
import { h } from "../dom.js";
import { href, reloadRoute, replaceUrl } from "../router.js";
import { appEvents, clearErasedData, person, tabStorage } from "../state.js";
import { say } from "../strings.js";
import { button, dialog, field, guardAction, iconButton } from "../widgets.js";
import { Conversation } from "./conversation.js";
import { modelButtons } from "./models.js";

/** @type {Map<string, Conversation>} These are kept across navigation, so that their turns keep running. */
const openConversations = new Map();
let hasGreeted = false;

appEvents.addEventListener("arrived", (event) => {
  const { detail } = /** @type {CustomEvent<import("../reminders.js").DueReminder>} */ (event);
  guardAction(() => openConversations.get(detail.conversationId)?.showReminder(detail))();
});

/** Drops all open conversations and aborts their turns, so that they save nothing more in this tab. */
export function discardConversations() {
  for (const conversation of openConversations.values()) conversation.discard();
  openConversations.clear();
}

/**
 * @param {import("../types.js").Route} route
 * @returns {Promise<import("../types.js").Page>}
 */
export async function chatPage({ path: [, routeId], query }) {
  const id = routeId ?? newId();
  if (!routeId) replaceUrl(href(["chat", id]));
  for (const [key, each] of openConversations) if (!each.isBusy) openConversations.delete(key);
  const conversation = openConversations.get(id) ?? new Conversation(id);
  if (!openConversations.has(id) && routeId) await conversation.load();
  openConversations.set(id, conversation);
  const wantsGreeting = !routeId && (await shouldGreet());

  const heading = h("h1");
  const actions = h(
    "div",
    { class: "row chat-actions" },
    modelButtons(conversation),
    iconButton("edit", say("Rename this conversation"), () => rename(conversation)),
    iconButton("trash", say("Erase this conversation"), () => eraseConversation(conversation)),
  );
  conversation.column.querySelector(".welcome")?.remove();
  conversation.column.prepend(welcome(conversation));
  const bar = h("header", { class: "bar" }, heading, actions);
  return {
    title: conversation.title ?? "",
    node: h("div", { class: "page chat" }, bar, conversation.scroller, conversation.composer.node),
    onShow() {
      conversation.showTitleIn(heading);
      conversation.composer.fitHeight();
      conversation.scrollToBottom();
      if (!matchMedia("(pointer: coarse)").matches) conversation.composer.input.focus();
      if (query.has("at")) guardAction(() => conversation.scrollToMessage(Number(query.get("at"))))();
      if (wantsGreeting && !hasGreeted) conversation.run({ opening: true });
      hasGreeted ||= wantsGreeting;
    },
  };
}

/** Mercury greets a user with no known name once, after sign-in or in their first conversation. */
async function shouldGreet() {
  if (person.me.name || hasGreeted) return false;
  return person.hasJustSignedIn || !(await get("conversations", { limit: 1 })).conversations.length;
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
  const input = h("input", { value: conversation.title, maxlength: 100, required: true, pattern: ".*\\S.*" });
  const content = {
    title: say("Rename this conversation"),
    body: [field(say("Title"), input)],
    action: say("Save"),
  };
  await dialog(content, async () => {
    const address = withQuery("conversation", { id: conversation.id });
    conversation.title = (await requestJson("PATCH", address, { title: input.value })).title;
    appEvents.dispatchEvent(new Event("conversations"));
    reloadRoute();
  });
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
  const deleteOnServer = async () => {
    const address = withQuery("conversation", { id });
    if ((await get(address)).messages.length) await requestJson("DELETE", address);
  };
  if (await dialog(content, deleteOnServer)) {
    replaceUrl(href(["chat"]));
    tabStorage.set(`draft.${id}`, null);
    clearErasedData();
  }
}

function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}
