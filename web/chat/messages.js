// Renders user messages, and replies with their reasoning, tool calls and notices.

import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { externalLink, Markdown } from "../markdown.js";
import { say } from "../strings.js";
import { button, copyButton, iconButton, saveFile } from "../widgets.js";
import { fileChip } from "./attachments.js";

/** @typedef {import("../types.js").TurnEvent} TurnEvent */

/**
 * @param {string} text
 * @param {import("../types.js").Attachment[]} [files]
 */
export function userMessage(text, files = []) {
  const heading = h("h2", { class: "unseen" }, say("You"));
  const node = h("div", { class: "question" }, heading, h("p", { class: "verbatim" }, text));
  const chips = files.map(({ name }) => fileChip(name));
  if (files.length) node.append(h("ul", { class: "attached", "aria-label": say("Attachments") }, chips));
  for (const { transcript } of files) if (transcript) node.append(voiceTranscript(transcript));
  return node;
}

/** @param {string} transcript */
export function voiceTranscript(transcript) {
  return h("p", { class: "heard verbatim" }, say("Heard: “{text}”", { text: transcript }));
}

/** @param {string} text */
export function mutedRow(text) {
  return h("p", { class: "muted-row verbatim" }, text);
}

export class Reply {
  /** @type {TurnEvent[]} The server does not store these events, so they are replayed after a reload. */
  savedEvents = [];
  #body = new Markdown();
  #stepList = h("div", { class: "steps" });
  #status = h("p", { class: "working" });
  #additions = h("div", { class: "additions" });
  #actions = h("div", { class: "actions" });
  /** @type {Map<string | undefined, HTMLElement>} */
  #steps = new Map();
  /** @type {Promise<unknown>[]} */
  #rendering = [];
  #isUnfinished = false;
  node = h(
    "div",
    { class: "reply" },
    h("h2", { class: "unseen" }, "Mercury"),
    this.#stepList,
    this.#body.node,
    this.#status,
    this.#additions,
    this.#actions,
  );

  get text() {
    return this.#body.text;
  }

  /** @param {TurnEvent} event */
  apply(event) {
    const { type, chunk = "" } = event;
    this.#status.textContent = type === "status" ? (event.text ?? "") : "";
    if (type === "text") this.#body.show(this.text + chunk);
    if (type === "reasoning" || type === "reasoning_end") this.#showReasoning(event);
    if (type === "tool" || type === "tool_finish") this.#showToolCall(event);
    if (type === "advisor") this.#add(mutedRow(`[advisor] ${event.text}`));
    if (type === "login") this.#showLoginLink(event);
    if (type === "final") this.#showFinal(event);
    if (type === "error") this.#add(h("p", { class: "problem", role: "alert" }, event.message), true);

    const last = this.savedEvents.at(-1);
    if (type === "reasoning" && last?.type === type && last.id === event.id) last.chunk += chunk;
    else if (!["text", "status", "pending", "advisor"].includes(type))
      this.savedEvents.push({ ...event, text: undefined, file: undefined });
  }

  /** @param {string} text */
  setText(text) {
    this.#rendering.push(this.#body.show(text));
  }

  /**
   * Adds the copy and retry buttons once the whole reply has been rendered.
   * @param {() => unknown} [retry]
   */
  async finish(retry) {
    await Promise.all([...this.#rendering, this.#body.show(this.text)]);
    this.node.removeAttribute("aria-busy");
    const retryButton =
      retry &&
      (this.#isUnfinished
        ? button([icon("retry"), say("Try again")], retry)
        : iconButton("retry", say("Try again"), retry));
    retryButton?.classList.add("again");
    setChildren(this.#actions, this.text && copyButton(say("Copy the answer"), () => this.text), retryButton);
  }

  /** @param {TurnEvent} event */
  #showReasoning({ type, id, chunk = "" }) {
    if (!this.#steps.has(id)) {
      const summary = h("summary", {}, icon("next"), say("Reasoning"));
      const details = h("details", {}, summary, h("p", { class: "verbatim" }));
      this.#steps.set(id, this.#stepList.appendChild(details));
    }
    const step = this.#steps.get(id);
    step?.classList.toggle("running", type === "reasoning");
    step?.lastElementChild?.append(chunk);
  }

  /** @param {TurnEvent} event */
  #showToolCall({ toolCallId, label, detail, outcome }) {
    if (!outcome) {
      const line = h(
        "p",
        { class: "tool running" },
        h("i"),
        h("span", {}, label, detail && h("code", {}, detail)),
      );
      this.#steps.set(toolCallId, this.#stepList.appendChild(line));
      return;
    }
    /** @type {Record<typeof outcome, [import("../icons.js").IconName, string]>} */
    const outcomes = {
      success: ["check", say("Done.")],
      failed: ["close", say("Failed.")],
      pending: ["clock", say("Needs your confirmation.")],
    };
    const [[iconName, outcomeText], line] = [outcomes[outcome], this.#steps.get(toolCallId)];
    line?.setAttribute("class", `tool ${outcome}`);
    line?.firstChild?.replaceWith(icon(iconName));
    line?.append(h("span", { class: "unseen" }, outcomeText));
  }

  /** @param {TurnEvent} event */
  #showLoginLink({ service = "", url = "" }) {
    this.#add(externalLink(url, [say("Sign in to {service}", { service })], "button primary"));
  }

  /** @param {TurnEvent} event */
  #showFinal({ text, interrupted, notices = [], file }) {
    if (text !== undefined) this.setText(text);
    if (interrupted) this.#add(h("p", { class: "note" }, say("Stopped before the end.")), true);
    for (const notice of notices) {
      const markdown = new Markdown();
      this.#rendering.push(markdown.show(notice));
      this.#add(h("div", { class: "notice" }, markdown.node));
    }
    if (file)
      this.#add(button([icon("download"), file.name], () => saveFile(file.name, new Blob([file.text]))));
  }

  /** @param {HTMLElement} element */
  #add(element, marksUnfinished = false) {
    this.#isUnfinished ||= marksUnfinished;
    for (const step of marksUnfinished ? this.#steps.values() : []) step.classList.remove("running");
    this.#additions.append(element);
  }
}
