// The sidebar's conversations, and the search through them.

import { get } from "../api.js";
import { fill, folded, h } from "../dom.js";
import { href } from "../router.js";
import { say } from "../strings.js";
import { button, messageOf, searchBox } from "../widgets.js";

/** @typedef {import("../types.js").Listing} Listing */

const PAGE = 50;
const SNIPPET_CHARS = 140;

/** @param {Listing} listing */
function titleOf(listing) {
  return listing.title ?? listing.firstWords ?? listing.preview;
}

export class ConversationList {
  #items = h("div", { class: "conversations" });
  #search = searchBox(say("Search chats"), () => this.#draw());
  /** @type {Listing[]} */
  #listings = [];
  /** @type {string | null} */
  #more = null;
  #loads = 0;
  node = h("nav", { class: "past", "aria-label": say("Conversations") }, this.#search.node, this.#items);

  load = async () => {
    const load = ++this.#loads;
    try {
      const page = await get("conversations", { limit: Math.max(PAGE, this.#listings.length) });
      if (load !== this.#loads) return;
      [this.#listings, this.#more] = [page.conversations, page.nextOffset];
      await this.#draw();
    } catch (error) {
      if (!this.#listings.length) fill(this.#items, h("p", { class: "empty" }, messageOf(error)));
    }
  };

  markCurrent() {
    for (const link of this.#items.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === location.hash ? "page" : null;
    }
  }

  async #loadMore() {
    const page = await get("conversations", { limit: PAGE, offset: this.#more ?? "" });
    [this.#listings, this.#more] = [[...this.#listings, ...page.conversations], page.nextOffset];
    await this.#draw();
  }

  async #draw() {
    const query = this.#search.input.value.trim();
    const named = this.#listings.filter((each) => folded(titleOf(each)).includes(folded(query)));
    const links = named.map((each) => h("a", { href: href(["chat", each.conversationId]) }, titleOf(each)));
    const more =
      this.#more && !query && button(say("Show more"), () => this.#loadMore(), { class: "button quiet" });
    const note = h(
      "p",
      { class: "empty" },
      query ? say("Searching…") : say("Your conversations will appear here."),
    );
    fill(this.#items, links, more, (query || !links.length) && note);
    this.markCurrent();
    if (!query) return;
    /** @type {{hits: import("../types.js").Said[]}} */
    const { hits } = await get("conversations/search", { q: query, limit: 20 });
    if (hits.length || links.length) note.replaceWith(...hits.map((hit) => this.#hit(hit, query)));
    else note.textContent = say("Nothing matches.");
  }

  /**
   * What was said on another channel can be read here, but not opened.
   * @param {import("../types.js").Said} hit
   * @param {string} query
   */
  #hit(hit, query) {
    const listing = this.#listings.find((each) => each.conversationId === hit.conversationId);
    const start = Math.max(0, hit.content.toLowerCase().indexOf(query.toLowerCase()) - 30);
    const snippet = h("span", {}, (start ? "…" : "") + hit.content.slice(start, start + SNIPPET_CHARS));
    if (hit.channel !== "http") {
      return h("p", { class: "hit" }, h("b", { class: "channel" }, hit.channel), snippet);
    }
    const address = href(["chat", hit.conversationId], { at: String(hit.position) });
    return h("a", { class: "hit", href: address }, listing && h("b", {}, titleOf(listing)), snippet);
  }
}
