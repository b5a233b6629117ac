// One answer: its reasoning and tools, its text, and whatever Mercury adds to it.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { Markdown, outsideLink } from "../markdown.js";
import { say } from "../strings.js";
import { button, copyButton, iconButton, saveFile } from "../widgets.js";
import { chip } from "./attachments.js";

/** @typedef {import("../types.js").TurnEvent} TurnEvent */

/**
 * @param {string} text
 * @param {import("../types.js").Attached[]} [files]
 */
export function question(text, files = []) {
  const heading = h("h2", { class: "unseen" }, say("You"));
  const node = h("div", { class: "question" }, heading, h("p", { class: "verbatim" }, text));
  const chips = files.map(({ name }) => chip(name));
  if (files.length) node.append(h("ul", { class: "attached", "aria-label": say("Attachments") }, chips));
  for (const { transcript } of files) if (transcript) node.append(heard(transcript));
  return node;
}

/** @param {string} transcript */
export function heard(transcript) {
  return h("p", { class: "heard verbatim" }, say("Heard: “{text}”", { text: transcript }));
}

/** @param {string} text */
export function mutedRow(text) {
  return h("p", { class: "muted-row verbatim" }, text);
}

export class Reply {
  /** @type {TurnEvent[]} What the transcript does not keep. Applying these again draws the same. */
  extras = [];
  #body = new Markdown();
  #trail = h("div", { class: "steps" });
  #status = h("p", { class: "working" });
  #additions = h("div", { class: "additions" });
  #actions = h("div", { class: "actions" });
  /** @type {Map<string | undefined, HTMLElement>} */
  #steps = new Map();
  /** @type {Promise<unknown>[]} */
  #drawing = [];
  #isUnfinished = false;
  node = h(
    "div",
    { class: "reply" },
    h("h2", { class: "unseen" }, "Mercury"),
    this.#trail,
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
    if (type === "reasoning" || type === "reasoning_end") this.#reason(event);
    if (type === "tool" || type === "tool_finish") this.#useTool(event);
    if (type === "advisor") this.#add(mutedRow(`[advisor] ${event.text}`));
    if (type === "login") this.#askToSignIn(event);
    if (type === "final") this.#end(event);
    if (type === "error") this.#add(h("p", { class: "problem", role: "alert" }, event.message), true);

    const last = this.extras.at(-1);
    if (type === "reasoning" && last?.type === type && last.id === event.id) last.chunk += chunk;
    else if (!["text", "status", "pending", "advisor"].includes(type))
      this.extras.push({ ...event, text: undefined, file: undefined });
  }

  /** @param {string} text */
  write(text) {
    this.#drawing.push(this.#body.show(text));
  }

  /**
   * Resolves once all of it is on screen.
   * @param {() => unknown} [retry]
   */
  async finish(retry) {
    await Promise.all([...this.#drawing, this.#body.show(this.text)]);
    this.node.removeAttribute("aria-busy");
    const again =
      retry &&
      (this.#isUnfinished
        ? button([icon("retry"), say("Try again")], retry)
        : iconButton("retry", say("Try again"), retry));
    again?.classList.add("again");
    fill(this.#actions, this.text && copyButton(say("Copy the answer"), () => this.text), again);
  }

  /** @param {TurnEvent} event */
  #reason({ type, id, chunk = "" }) {
    if (!this.#steps.has(id)) {
      const summary = h("summary", {}, icon("next"), say("Reasoning"));
      this.#steps.set(id, this.#trail.appendChild(h("details", {}, summary, h("p", { class: "verbatim" }))));
    }
    const step = this.#steps.get(id);
    step?.classList.toggle("running", type === "reasoning");
    step?.lastElementChild?.append(chunk);
  }

  /** @param {TurnEvent} event */
  #useTool({ toolCallId, label, detail, outcome }) {
    if (!outcome) {
      const line = h(
        "p",
        { class: "tool running" },
        h("i"),
        h("span", {}, label, detail && h("code", {}, detail)),
      );
      this.#steps.set(toolCallId, this.#trail.appendChild(line));
      return;
    }
    /** @type {Record<typeof outcome, [import("../icons.js").IconName, string]>} */
    const outcomes = {
      success: ["check", say("Done.")],
      failed: ["close", say("Failed.")],
      pending: ["clock", say("Needs your confirmation.")],
    };
    const [[sign, words], line] = [outcomes[outcome], this.#steps.get(toolCallId)];
    line?.setAttribute("class", `tool ${outcome}`);
    line?.firstChild?.replaceWith(icon(sign));
    line?.append(h("span", { class: "unseen" }, words));
  }

  /** @param {TurnEvent} event */
  #askToSignIn({ service = "", url = "" }) {
    this.#add(outsideLink(url, [say("Sign in to {service}", { service })], "button primary"));
  }

  /** @param {TurnEvent} event */
  #end({ text, interrupted, notices = [], file }) {
    if (text !== undefined) this.write(text);
    if (interrupted) this.#add(h("p", { class: "note" }, say("Stopped before the end.")), true);
    for (const notice of notices) {
      const markdown = new Markdown();
      this.#drawing.push(markdown.show(notice));
      this.#add(h("div", { class: "notice" }, markdown.node));
    }
    if (file)
      this.#add(button([icon("download"), file.name], () => saveFile(file.name, new Blob([file.text]))));
  }

  /** @param {HTMLElement} element */
  #add(element, leavesItUnfinished = false) {
    this.#isUnfinished ||= leavesItUnfinished;
    for (const step of leavesItUnfinished ? this.#steps.values() : []) step.classList.remove("running");
    this.#additions.append(element);
  }
}
