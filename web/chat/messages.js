// Renders user messages, and replies with their reasoning, tool calls and notices.

import { followTurn } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { externalLink, Markdown } from "../markdown.js";
import { say } from "../strings.js";
import { button, copyButton, iconButton, saveFile } from "../widgets.js";
import { fileChip } from "./attachments.js";
import { linkCitations, sourceList } from "./citations.js";
import { madeFile } from "./made-files.js";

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
function voiceTranscript(transcript) {
  return h("p", { class: "heard verbatim" }, say("Heard: “{text}”", { text: transcript }));
}

/** @param {string} text */
export function mutedRow(text) {
  return h("p", { class: "muted-row verbatim" }, text);
}

export class Reply {
  hasEnded = false;
  #body = new Markdown();
  #stepList = h("div", { class: "steps" });
  #status = h("p", { class: "working" });
  #additions = h("div", { class: "additions" });
  #actions = h("div", { class: "actions" });
  /** @type {Map<string | undefined, HTMLElement>} */
  #steps = new Map();
  /** @type {Promise<unknown>[]} */
  #rendering = [];
  #pendingDraws = 0;
  #isUnfinished = false;
  /** @type {string[]} */
  #confirmationIds = [];
  /** @type {(() => unknown) | undefined} */
  #retry;
  /** @type {HTMLElement | undefined} */
  #retryButton;
  #conversationId;
  #messageId;
  node = h(
    "div",
    { class: "reply", "aria-busy": "true" },
    h("h2", { class: "unseen" }, "Mercury"),
    this.#stepList,
    this.#body.node,
    this.#status,
    this.#additions,
    this.#actions,
  );

  /**
   * @param {string} conversationId
   * @param {string} [messageId]
   */
  constructor(conversationId, messageId = "") {
    this.#conversationId = conversationId;
    this.#messageId = messageId;
  }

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
    if (type === "advisor") this.#add(mutedRow(`[advisor] ${event.text}`)).classList.add("advice");
    if (type === "pending") this.#confirmationIds.push(event.id ?? "");
    if (type === "login") this.#showLoginLink(event);
    if (type === "final") this.#showFinal(event);
    if (type === "error") this.#add(h("p", { class: "problem", role: "alert" }, event.message), true);
    if (type === "final" || type === "error") this.#end();
  }

  /**
   * Shows a turn that has finished.
   * @param {TurnEvent[]} events
   * @param {string} text
   */
  replay(events, text) {
    this.#body.show(text);
    for (const event of events) this.apply({ ...event, text: undefined });
    if (!this.hasEnded) this.#end();
  }

  /**
   * @param {Set<string>} waiting The ids of the confirmations that can still be decided.
   * @param {() => unknown} [retry]
   */
  update(waiting, retry) {
    this.#retry = retry;
    if (this.#retryButton) this.#retryButton.hidden = !retry;
    const isWaiting = !this.hasEnded || this.#confirmationIds.some((id) => waiting.has(id));
    if (isWaiting) return;
    // The decision's own reply says how it ended, so this one must stop asking for it.
    for (const step of this.#stepList.querySelectorAll(".pending:not(.settled)")) {
      step.classList.add("settled");
      step.lastChild?.remove();
    }
    if (this.text !== say("This needs your confirmation.")) return;
    this.#body.show(say("Asked you first."));
    this.#stayBusyUntilDrawn();
  }

  /** Resolves once all of the Markdown so far has been rendered. */
  async rendered() {
    await Promise.all([...this.#rendering, this.#body.show(this.text)]);
  }

  /** Rendering takes a request, so the last event comes before its text is on the page. */
  async #stayBusyUntilDrawn() {
    this.node.setAttribute("aria-busy", "true");
    this.#pendingDraws++;
    await this.rendered();
    if (!--this.#pendingDraws) this.node.removeAttribute("aria-busy");
  }

  #end() {
    this.hasEnded = true;
    this.#status.remove();
    this.#stayBusyUntilDrawn();
    // The transcript has the advisor's notes from here on.
    for (const note of this.#additions.querySelectorAll(".advice")) note.remove();
    const retry = () => this.#retry?.();
    this.#retryButton = this.#isUnfinished
      ? button([icon("retry"), say("Try again")], retry)
      : iconButton("retry", say("Try again"), retry);
    this.#retryButton.hidden = true;
    if (this.text) this.#actions.append(copyButton(say("Copy the answer"), () => this.text));
    this.#actions.append(this.#retryButton);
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
  #showFinal({ text, interrupted, notices = [], file, files = [], sources = [] }) {
    if (text !== undefined) this.#body.show(text);
    if (sources.length) {
      this.#add(sourceList(sources));
      this.#rendering.push(this.#body.show(this.text).then(() => linkCitations(this.#body.node, sources)));
    }
    for (const each of files) this.#add(madeFile(each));
    if (interrupted) this.#add(h("p", { class: "note" }, say("Stopped before the end.")), true);
    for (const notice of notices) {
      const markdown = new Markdown();
      this.#rendering.push(markdown.show(notice));
      this.#add(h("div", { class: "notice" }, markdown.node));
    }
    if (file) this.#add(button([icon("download"), file.name], () => this.#download(file)));
  }

  /** @param {{name: string, text?: string}} file */
  async #download({ name, text }) {
    if (text === undefined)
      for await (const event of await followTurn(this.#conversationId, this.#messageId))
        text = event.file?.text;
    if (text === undefined) throw new Error(say("That is no longer there."));
    saveFile(name, new Blob([text]));
  }

  /** @param {HTMLElement} element */
  #add(element, marksUnfinished = false) {
    this.#isUnfinished ||= marksUnfinished;
    for (const step of marksUnfinished ? this.#steps.values() : []) step.classList.remove("running");
    return this.#additions.appendChild(element);
  }
}
