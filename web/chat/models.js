// The dialog that picks a conversation's model and advisor, and the console panel for side questions.

import { get } from "../api.js";
import { runCommand } from "../commands.js";
import { h } from "../dom.js";
import { Markdown } from "../markdown.js";
import { say } from "../strings.js";
import { dialog, field, form, iconButton, select } from "../widgets.js";
import { userMessage } from "./messages.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

/** @param {Conversation} conversation */
export function modelButtons(conversation) {
  return [
    iconButton("console", say("Console"), () => openConsole(conversation.id)),
    iconButton("settings", say("Model and advisor"), () => openModelDialog(conversation)),
  ];
}

/** @param {Conversation} conversation */
async function openModelDialog(conversation) {
  const current = await get("seats", { conversationId: conversation.id });
  /** @type {string[]} */
  const names = current.choices;
  const model = select(Object.fromEntries(names.map((name) => [name, name])), current.model);
  const advised = h("input", { type: "checkbox", checked: current.advised });
  const body = [
    field(say("Model"), model),
    h("label", { class: "choice" }, advised, say("Let the advisor read this conversation")),
    h("p", { class: "note" }, say("The models of the advisor and the console are picked in Settings.")),
  ];
  if (!(await dialog({ title: say("Model and advisor"), body, action: say("Save") }))) return;
  if (model.value !== current.model) conversation.send({ text: `/model ${model.value}` });
  if (advised.checked !== current.advised)
    conversation.send({ text: `/advise ${advised.checked ? "on" : "off"}` });
}

/** @param {string} conversationId */
function openConsole(conversationId) {
  const [input, answers] = [
    h("input", { required: true, autofocus: true, dir: "auto" }),
    h("div", { class: "log", role: "log" }),
  ];
  const ask = async () => {
    const [question, answer] = [input.value, new Markdown()];
    await answer.show((await runCommand(`/console ${question}`, conversationId)).answer);
    answers.append(userMessage(question), answer.node);
    if (input.value === question) input.value = "";
    input.scrollIntoView();
  };
  const close = iconButton("close", say("Close"), () => panel.close());
  /** @type {HTMLDialogElement} */
  const panel = h(
    "dialog",
    { class: "panel", "aria-label": say("Console"), onclose: () => panel.remove() },
    h("div", { class: "row apart" }, h("h2", {}, say("Console")), close),
    answers,
    form(
      ask,
      field(say("A side question, which stays out of the conversation"), input),
      h("button", { class: "button primary" }, say("Send")),
    ),
  );
  document.body.append(panel);
  panel.showModal();
}
