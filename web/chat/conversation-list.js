// The sidebar's list of conversations, with search.

import { get } from "../api.js";
import { foldForSearch, h, setChildren } from "../dom.js";
import { href } from "../router.js";
import { say } from "../strings.js";
import { button, errorMessage, searchBox } from "../widgets.js";

/** @typedef {import("../types.js").ConversationSummary} ConversationSummary */

const PAGE_SIZE = 50;
const SNIPPET_CHARS = 140;

/** @param {ConversationSummary} conversation */
function titleOf(conversation) {
  return conversation.title ?? conversation.firstWords ?? conversation.preview;
}

export class ConversationList {
  #items = h("div", { class: "conversations" });
  #search = searchBox(say("Search chats"), () => this.#render());
  /** @type {ConversationSummary[]} */
  #conversations = [];
  /** @type {string | null} */
  #nextOffset = null;
  #latestLoadId = 0;
  node = h("nav", { class: "past", "aria-label": say("Conversations") }, this.#search.node, this.#items);

  load = async () => {
    const load = ++this.#latestLoadId;
    try {
      const page = await get("conversations", { limit: Math.max(PAGE_SIZE, this.#conversations.length) });
      if (load !== this.#latestLoadId) return;
      [this.#conversations, this.#nextOffset] = [page.conversations, page.nextOffset];
      await this.#render();
    } catch (error) {
      if (!this.#conversations.length)
        setChildren(this.#items, h("p", { class: "empty" }, errorMessage(error)));
    }
  };

  markCurrent() {
    for (const link of this.#items.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === location.hash ? "page" : null;
    }
  }

  async #loadMore() {
    const page = await get("conversations", { limit: PAGE_SIZE, offset: this.#nextOffset ?? "" });
    this.#conversations = [...this.#conversations, ...page.conversations];
    this.#nextOffset = page.nextOffset;
    await this.#render();
  }

  async #render() {
    const query = this.#search.input.value.trim();
    const needle = foldForSearch(query);
    const matches = this.#conversations.filter((each) => foldForSearch(titleOf(each)).includes(needle));
    const links = matches.map((each) => h("a", { href: href(["chat", each.conversationId]) }, titleOf(each)));
    const more =
      this.#nextOffset &&
      !query &&
      button(say("Show more"), () => this.#loadMore(), { class: "button quiet" });
    const note = h(
      "p",
      { class: "empty" },
      query ? say("Searching…") : say("Your conversations will appear here."),
    );
    setChildren(this.#items, links, more, (query || !links.length) && note);
    this.markCurrent();
    if (!query) return;
    /** @type {{hits: import("../types.js").MessageHit[]}} */
    const { hits } = await get("conversations/search", { q: query, limit: 20 });
    if (hits.length || links.length) note.replaceWith(...hits.map((hit) => this.#searchResult(hit, query)));
    else note.textContent = say("Nothing matches.");
  }

  /**
   * A message from another channel gets no link, because only web conversations can be opened here.
   * @param {import("../types.js").MessageHit} hit
   * @param {string} query
   */
  #searchResult(hit, query) {
    const conversation = this.#conversations.find((each) => each.conversationId === hit.conversationId);
    const start = Math.max(0, hit.content.toLowerCase().indexOf(query.toLowerCase()) - 30);
    const snippet = h("span", {}, (start ? "…" : "") + hit.content.slice(start, start + SNIPPET_CHARS));
    if (hit.channel !== "http") {
      return h("p", { class: "hit" }, h("b", { class: "channel" }, hit.channel), snippet);
    }
    const address = href(["chat", hit.conversationId], { at: String(hit.position) });
    const title = conversation && h("b", {}, titleOf(conversation));
    return h("a", { class: "hit", href: address }, title, snippet);
  }
}
