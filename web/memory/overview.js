// The memory overview page, which lists the sections and searches memory.

import { get } from "../api.js";
import { foldForSearch, h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { badge, page, row, rows } from "../layout.js";
import { href, navigate, recordHref, replaceUrl } from "../router.js";
import { formatDate, formatNumber, say, say_count } from "../strings.js";
import { button, searchBox } from "../widgets.js";
import { addFact } from "./fact-dialogs.js";
import { sectionNames, withTypeToSearch } from "./navigation.js";

/** @typedef {{count: number, newest: string | null}} Section */

/** @param {string} initialQuery */
export async function overviewPage(initialQuery) {
  const [summary, { settings }] = await Promise.all([get("memory"), get("memory/settings")]);
  const results = h("div", { class: "stack" });
  const show = async (/** @type {string} */ query) => {
    const content = query ? await searchResults(query) : sectionRows(summary, settings);
    if (query !== search.input.value.trim()) return;
    if (results.isConnected) replaceUrl(href(["memory"], { q: query }));
    setChildren(results, content);
  };
  const search = searchBox(say("Search memory"), show, initialQuery);
  await show(initialQuery.trim());
  const actions = [
    h("a", { class: "button", href: href(["memory", "graph"]) }, say("Graph")),
    button([icon("plus"), say("Add")], () => addFact((id) => navigate(recordHref(id))), {
      class: "button primary",
    }),
  ];
  /** @type {string[]} */
  const unreadable = summary.unreadable;
  const view = page(
    { title: say("Memory"), actions },
    search.node,
    unreadable.map((path) =>
      h(
        "p",
        { class: "problem" },
        say("{path} cannot be read. Save it as UTF-8 text of at most 1 MB.", { path }),
      ),
    ),
    results,
    !summary.byMeaning &&
      h("p", { class: "note" }, say("Search by meaning is not available, so only words are matched.")),
  );
  return withTypeToSearch(view, search.input);
}

/**
 * @param {{sections: Record<string, Section>, stale: number, pinnedChars: number, maintainedAt: string | null}} summary
 * @param {{pinnedLimit: number, journal: boolean}} settings
 */
function sectionRows(summary, settings) {
  /** @type {Record<string, string | false>} */
  const states = {
    facts: summary.stale > 0 && say_count("{count} is stale", "{count} are stale", summary.stale),
    pins: say("{size} of {limit} characters", { size: summary.pinnedChars, limit: settings.pinnedLimit }),
    journal: !settings.journal && say("Off"),
    maintenance: summary.maintainedAt
      ? say("Last run {date}", { date: formatDate(summary.maintainedAt) })
      : say("Not run yet"),
  };
  const visible = Object.entries(sectionNames()).filter(
    ([name]) => name !== "retired" || summary.sections[name]?.count,
  );
  return rows(
    visible.map(([name, title]) => {
      const { count, newest } = summary.sections[name] ?? {};
      const note = [newest && say("Newest {date}", { date: formatDate(newest) }), states[name]]
        .filter(Boolean)
        .join(" · ");
      const aside = count !== undefined && h("b", { class: "count" }, formatNumber(count));
      return row({ title, note, aside, href: href(["memory", name]) });
    }),
  );
}

/** @param {string} q */
async function searchResults(q) {
  /** @type {[{pointers: {id: string, kind: string, title: string}[]}, {rows: import("../types.js").MemoryRow[]}]} */
  const [{ pointers }, files] = await Promise.all([
    get("memory/search", { q, limit: 20 }),
    get("memory/list", { section: "files" }),
  ]);
  /** @type {Record<string, string>} */
  const kinds = { ruling: say("Pinned"), handoff: say("Session"), session: say("Session") };
  const records = pointers.map(({ id, kind, title }) =>
    row({ title, note: id, aside: kinds[kind] && badge(kinds[kind], kind), href: recordHref(id, { q }) }),
  );
  const lines = files.rows.flatMap(({ title: path, text = "" }) =>
    text.split("\n").flatMap((title, index) => {
      const line = String(index + 1);
      const matches = foldForSearch(title).includes(foldForSearch(q));
      return matches
        ? [row({ title, note: `${path}:${line}`, href: href(["memory", "file", path], { line }) })]
        : [];
    }),
  );
  return rows([...records, ...lines], say("Nothing matches."));
}
