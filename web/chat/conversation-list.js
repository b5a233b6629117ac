// The sidebar's list of conversations, with search.

import { get } from "../api.js";
import { h } from "../dom.js";
import { replaceInPlace } from "../live-view.js";
import { readUnread } from "../reminders/arrivals.js";
import { href } from "../router.js";
import { Subscription } from "../store.js";
import { say } from "../strings.js";
import { unsentEvents } from "../unsent.js";
import { button, errorMessage, searchBox } from "../widgets.js";
import { drafts } from "./drafts.js";
import { outbox } from "./outbox.js";

/** @typedef {import("../types.js").ConversationSummary} ConversationSummary */
/** @typedef {{titles: Map<string, string>, answering: Record<string, string>, hasMore: boolean}} Listed */

const PAGE_SIZE = 50;
const SNIPPET_CHARS = 140;
const SLOW_SEARCH_MS = 2000;

export class ConversationList {
  #items = h("div", { class: "conversations" });
  #search = searchBox(say("Search chats"), () => this.#runSearch());
  /** @type {Listed | undefined} */
  #listed;
  /** @type {Set<string>} */
  #unread = new Set();
  #pages = 1;
  #latestSearchId = 0;
  #hasSearchFailed = false;
  #subscription = new Subscription((read) => this.#load(read));
  node = h("nav", { class: "past", "aria-label": say("Conversations") }, this.#search.node, this.#items);

  /** @param {AbortSignal} signal */
  watch(signal) {
    this.#subscription.markStale().open(signal);
    unsentEvents.addEventListener("change", () => this.#query() || this.#showList(), { signal });
  }

  markCurrent() {
    for (const link of this.#items.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === location.hash ? "page" : null;
    }
  }

  #query() {
    return this.#search.input.value.trim();
  }

  /** @param {import("../store.js").Read} read */
  async #load(read) {
    try {
      const [listed, unread] = await Promise.all([listPages(read, this.#pages), readUnread(read)]);
      [this.#listed, this.#unread] = [listed, new Set(unread.map((each) => each.conversationId))];
    } catch (error) {
      if (!this.#listed) this.#show(h("p", { class: "empty" }, errorMessage(error)));
      throw error;
    }
    this.#runSearch(!this.#hasSearchFailed);
  }

  #showList() {
    if (!this.#listed) return;
    const { titles, answering, hasMore } = this.#listed;
    const unlisted = [...new Map([...draftTitles(), ...unsentTitles(), ...Object.entries(answering)])];
    const links = [...unlisted.filter(([id]) => !titles.has(id)), ...titles].map(([id, title]) =>
      this.#link(id, title),
    );
    const showMore = () => {
      this.#pages++;
      return this.#subscription.markStale().check();
    };
    const more = hasMore && button(say("Show more"), showMore, { class: "button quiet more" });
    this.#show(
      ...links,
      more,
      !links.length && h("p", { class: "empty" }, say("Your conversations will appear here.")),
    );
  }

  /** @param {boolean} [isQuiet] A search that is only brought up to date keeps its results meanwhile. */
  async #runSearch(isQuiet = false) {
    const [q, searchId] = [this.#query(), ++this.#latestSearchId];
    this.#hasSearchFailed = false;
    if (!q) return this.#showList();
    const note = h("p", { class: "empty", role: "status" }, say("Searching…"));
    const show = (/** @type {import("../dom.js").Child[]} */ ...rows) =>
      searchId === this.#latestSearchId && this.#show(...rows);
    if (!isQuiet) show(note);
    const slow = setTimeout(() => {
      note.textContent = say("Searching… The first search takes longer, while the search model loads.");
    }, SLOW_SEARCH_MS);
    try {
      const { titles } = await listPages(get, 1, q);
      const links = [...titles].map(([id, title]) => this.#link(id, title));
      if (!isQuiet) show(...links, note);
      /** @type {{hits: import("../types.js").MessageHit[]}} */
      const { hits } = await get("conversations/search", { q, limit: 20 });
      const rows = [...links, ...hits.map((hit) => this.#searchResult(hit, q))];
      show(...rows, !rows.length && h("p", { class: "empty" }, say("Nothing matches.")));
    } catch (error) {
      this.#hasSearchFailed = true;
      this.#subscription.markStale();
      show(
        h("p", { class: "empty", role: "alert" }, errorMessage(error)),
        button(say("Try again"), () => this.#runSearch()),
      );
    } finally {
      clearTimeout(slow);
    }
  }

  /** @param {import("../dom.js").Child[]} rows */
  #show(...rows) {
    replaceInPlace(this.#items, rows);
    this.markCurrent();
  }

  /**
   * @param {string} id
   * @param {string} title
   */
  #link(id, title) {
    const mark =
      this.#unread.has(id) && h("i", { class: "unread", role: "img", "aria-label": say("Unread") });
    return h("a", { href: href(["chat", id]) }, h("span", { dir: "auto" }, title || say("Chat")), mark);
  }

  /**
   * A message from another channel gets no link, because only web conversations can be opened here.
   * @param {import("../types.js").MessageHit} hit
   * @param {string} query
   */
  #searchResult(hit, query) {
    const start = Math.max(0, hit.content.toLowerCase().indexOf(query.toLowerCase()) - 30);
    const snippet = h(
      "span",
      { dir: "auto" },
      (start ? "…" : "") + hit.content.slice(start, start + SNIPPET_CHARS),
    );
    if (hit.channel !== "http") {
      return h("p", { class: "hit" }, h("b", { class: "channel" }, hit.channel), snippet);
    }
    const address = href(["chat", hit.conversationId], { at: String(hit.position) });
    const title = this.#listed?.titles.get(hit.conversationId);
    return h("a", { class: "hit", href: address }, title && h("b", { dir: "auto" }, title), snippet);
  }
}

/**
 * @param {import("../store.js").Read} read
 * @param {number} count
 * @returns {Promise<Listed>}
 */
async function listPages(read, count, q = "") {
  /** @type {Listed} */
  const listed = { titles: new Map(), answering: {}, hasMore: true };
  for (let [number, offset] = [0, ""]; number < count && listed.hasMore; number++) {
    /** @type {{conversations: ConversationSummary[], answering?: Listed["answering"], nextOffset: string | null}} */
    const page = await read("conversations", { limit: PAGE_SIZE, offset, q, turns: String(!number) });
    for (const each of page.conversations)
      listed.titles.set(each.conversationId, each.title ?? each.firstWords ?? each.preview);
    listed.answering = page.answering ?? listed.answering;
    [offset, listed.hasMore] = [page.nextOffset ?? "", Boolean(page.nextOffset)];
  }
  return listed;
}

/** @returns {[string, string][]} */
function draftTitles() {
  return drafts.conversationIds().map((id) => {
    const { text, files } = drafts.get(id);
    return [id, say("Draft: {text}", { text: text.slice(0, SNIPPET_CHARS) || (files[0]?.name ?? "") })];
  });
}

/** @returns {[string, string][]} */
function unsentTitles() {
  return outbox()
    .reverse()
    .map(({ body, files }) => [
      body.conversationId,
      body.text?.slice(0, SNIPPET_CHARS) || (files[0]?.name ?? ""),
    ]);
}
