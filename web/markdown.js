// The server parses Markdown into a tree. This module renders it, and creates only allowlisted elements.

import { requestJson } from "./api.js";
import { h, mathml } from "./dom.js";
import { href, recordHref } from "./router.js";
import { say } from "./strings.js";
import { copyButton } from "./widgets.js";

/** @typedef {{tag: string, children?: MarkdownNode[], href?: string, language?: string, align?: string, start?: number} & Extras} MarkdownElement */
/** @typedef {{name?: string, attributes?: Record<string, string>, kind?: string, checked?: boolean}} Extras */
/** @typedef {string | MarkdownElement} MarkdownNode */
/** @typedef {{blocks: MarkdownNode[], settledBlocks: number, settledLines: number}} Parsed */

/** @type {Record<string, keyof HTMLElementTagNameMap>} Headings move down a level, as the page has the h1. */
const HEADINGS = { h1: "h2", h2: "h3", h3: "h4", h4: "h5", h5: "h6", h6: "h6" };
const ALLOWED_TAGS = new Set("p ul ol li blockquote hr br strong em s code thead tbody tr th td".split(" "));
const MATH_TAGS =
  /^(math|m(row|i|n|o|text|space|frac|sqrt|root|style|sub|sup|subsup|under|over|underover|table|tr|td|padded|phantom))$/;
const LINK_DEFINITION = /^ {0,3}\[[^\]\n]{1,200}\]:/m;
const MAX_BATCH_TEXTS = 400;
const MAX_BATCH_CHARS = 300_000;
const MIN_RENDER_DELAY_MS = 60;
// An unfinished block is sent in full for every render, so the delay between renders grows with its length.
const CHARS_PER_MS = 100;

/** @type {{text: string, resolve: (parsed: Parsed | undefined) => void}[]} */
const parseQueue = [];

/**
 * Calls made in the same tick are batched into one request.
 * @param {string} text
 * @returns {Promise<Parsed | undefined>} It resolves to undefined if the request fails.
 */
function parse(text) {
  if (!parseQueue.length) queueMicrotask(flushParseQueue);
  return new Promise((resolve) => parseQueue.push({ text, resolve }));
}

async function flushParseQueue() {
  let chars = 0;
  const batchEnd = parseQueue.findIndex(({ text }, index) => {
    chars += text.length;
    return index > 0 && (index >= MAX_BATCH_TEXTS || chars > MAX_BATCH_CHARS);
  });
  const batch = parseQueue.splice(0, batchEnd < 0 ? parseQueue.length : batchEnd);
  if (parseQueue.length) flushParseQueue();
  const reply = await requestJson("POST", "markdown", {
    texts: batch.map(({ text }) => text),
    rich: true,
  }).catch(() => undefined);
  for (const [index, { resolve }] of batch.entries()) resolve(reply?.documents[index]);
}

/** Renders streamed Markdown. Finished blocks are not rendered again, so a selection in them survives. */
export class Markdown {
  node = h("div", { class: "prose" });
  text = "";
  #settledText = "";
  #settledBlocks = 0;
  #rendering = Promise.resolve();
  #renderedText = "";
  #wikiPath;

  /** @param {string} [wikiPath] Relative wiki links are resolved against this path. */
  constructor(wikiPath) {
    this.#wikiPath = wikiPath;
  }

  /**
   * Resolves once the text has been rendered.
   * @param {string} text
   */
  show(text) {
    this.text = text;
    this.#rendering = this.#rendering.then(() => this.#render());
    return this.#rendering;
  }

  async #render() {
    const source = this.text;
    if (source === this.#renderedText) return;
    const unsettledChars = this.#renderedText.length - this.#settledText.length;
    const delay = Math.max(MIN_RENDER_DELAY_MS, unsettledChars / CHARS_PER_MS);
    if (this.#renderedText) await new Promise((resolve) => setTimeout(resolve, delay));
    const text = source.replace(/\r\n?/g, "\n");
    // A link's definition changes the blocks above it.
    if (!text.startsWith(this.#settledText) || LINK_DEFINITION.test(text))
      [this.#settledText, this.#settledBlocks] = ["", 0];
    const unsettled = text.slice(this.#settledText.length);
    const parsed = await parse(unsettled);
    while (this.node.childNodes.length > this.#settledBlocks) this.node.lastChild?.remove();
    if (!parsed) return this.node.append(h("p", { class: "verbatim" }, unsettled));
    this.#renderedText = source;
    for (const block of parsed.blocks.map((each) => this.#toDom(each))) {
      if (block instanceof HTMLElement && !block.matches(".code")) block.dir = "auto";
      this.node.append(block);
    }
    this.#settledBlocks += parsed.settledBlocks;
    for (const line of unsettled.split("\n", parsed.settledLines)) this.#settledText += `${line}\n`;
  }

  /**
   * @param {MarkdownNode} part
   * @returns {Node | string}
   */
  #toDom(part) {
    if (typeof part === "string") return part;
    const { tag, href: target = "" } = part;
    const children = (part.children ?? []).map((child) => this.#toDom(child));
    if (tag === "pre") return codeBlock(children, part.language ?? "");
    if (tag === "token") return h("span", { class: `token ${part.kind}` }, children);
    if (tag === "checkbox")
      return h("input", {
        type: "checkbox",
        checked: part.checked,
        disabled: true,
        "aria-label": say("Done."),
      });
    if (tag === "mathml")
      return mathml(
        MATH_TAGS.test(part.name ?? "") ? (part.name ?? "") : "mrow",
        part.attributes ?? {},
        children,
      );
    if (tag === "table") return h("div", { class: "table", tabindex: 0 }, h("table", {}, children));
    if (tag === "record")
      return h("a", { class: "record-id", href: recordHref(children.join("")) }, children);
    if (tag === "a") return externalLink(target, children);
    if (tag === "page")
      return h("a", { href: href(["wiki", resolveWikiPath(target, this.#wikiPath)]) }, children);
    const name = HEADINGS[tag] ?? (ALLOWED_TAGS.has(tag) ? /** @type {"p"} */ (tag) : "span");
    return h(name, { class: part.align, start: part.start }, children);
  }
}

/**
 * @param {string} address
 * @param {import("./dom.js").Child[]} children
 * @param {string} [className]
 */
export function externalLink(address, children, className) {
  if (!/^https?:\/\//i.test(address)) return h("span", {}, children);
  const props = {
    href: address,
    title: address,
    target: "_blank",
    rel: "noopener noreferrer",
    class: className,
  };
  return h("a", props, children);
}

/**
 * @param {import("./dom.js").Child[]} parts
 * @param {string} language
 */
function codeBlock(parts, language) {
  const code = h("code", {}, parts);
  const head = h(
    "div",
    { class: "code-head" },
    h("span", {}, language),
    copyButton(say("Copy the code"), () => code.textContent ?? ""),
  );
  return h("div", { class: "code" }, head, h("pre", { tabindex: 0 }, code));
}

/**
 * @param {string} target
 * @param {string} [wikiPath]
 */
function resolveWikiPath(target, wikiPath = "") {
  const names = /^(curated|personal)\//.test(target) ? [] : wikiPath.split("/").slice(0, -1);
  for (const name of target.split("/")) {
    if (name === "..") names.pop();
    else if (name !== ".") names.push(name);
  }
  return names.join("/");
}
