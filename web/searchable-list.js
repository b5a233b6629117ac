// A search box over a list that may be long. The search and the length shown are in the URL, so Back keeps them.

import { foldForSearch, h, hasWordsOf } from "./dom.js";
import { rows } from "./layout.js";
import { replaceInPlace } from "./live-view.js";
import { currentRoute, href, replaceUrl } from "./router.js";
import { say } from "./strings.js";
import { button, searchBox } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {{label: string, parameter: string, pageSize: number}} options
 * @param {(query: string, limit: number) => Promise<{content: Child[], hasMore?: boolean}>} find
 */
export async function searchableList({ label, parameter, pageSize }, find) {
  const { path, query } = currentRoute();
  const list = h("div", { class: "stack" });
  const show = async (/** @type {string} */ words, limit = pageSize) => {
    const { content, hasMore } = await find(words, limit);
    if (words !== search.input.value.trim()) return;
    const state = { [parameter]: words, shown: limit > pageSize ? String(limit) : "" };
    if (list.isConnected && String(path) === String(currentRoute().path))
      replaceUrl(href(path, { ...Object.fromEntries(query), ...state }));
    replaceInPlace(
      list,
      content,
      hasMore && button(say("Show more"), () => show(words, limit + pageSize), { class: "button more" }),
    );
  };
  const search = searchBox(label, show, query.get(parameter) ?? "");
  await show(search.input.value.trim(), Math.max(pageSize, Number(query.get("shown")) || 0));
  return { input: search.input, nodes: [search.node, list] };
}

/**
 * Filters items in the browser, by all of the words in any order.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} textOf
 * @param {(item: Item) => HTMLElement} rowOf
 */
export function filterableList(items, textOf, rowOf) {
  const texts = items.map((each) => foldForSearch(textOf(each)));
  return searchableList(
    { label: say("Filter"), parameter: "filter", pageSize: 200 },
    async (words, limit) => {
      const matches = hasWordsOf(words);
      const found = items.filter((_, index) => matches(texts[index] ?? ""));
      const content = [rows(found.slice(0, limit).map(rowOf), words ? say("Nothing matches.") : undefined)];
      return { content, hasMore: found.length > limit };
    },
  );
}
