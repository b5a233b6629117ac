// The memory overview page, which lists the sections and searches memory.

import { get } from "../api.js";
import { foldForSearch, h, hasWordsOf } from "../dom.js";
import { icon } from "../icons.js";
import { badge, page, row, rows } from "../layout.js";
import { href, navigate, recordHref } from "../router.js";
import { searchableList } from "../searchable-list.js";
import { formatDate, formatNumber, say, say_count } from "../strings.js";
import { button } from "../widgets.js";
import { addFact } from "./fact-dialogs.js";
import { sectionNames, withTypeToSearch } from "./navigation.js";

/** @typedef {{count: number, newest: string | null}} Section */

const MOST_RESULTS = 1000;

/** @param {import("../store.js").Read} read */
export async function overviewPage(read) {
  const [summary, { settings }, files] = await Promise.all(
    ["memory", "memory/settings", "instructions"].map((path) => read(path)),
  );
  const search = await searchableList(
    { label: say("Search memory"), parameter: "q", pageSize: 20 },
    async (q, limit) =>
      q ? searchResults(q, limit, files.rows) : { content: [sectionRows(summary, settings)] },
  );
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
    unreadable.map((path) =>
      h(
        "p",
        { class: "problem" },
        say("{path} cannot be read. Save it as UTF-8 text of at most 1 MB.", { path }),
      ),
    ),
    search.nodes,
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

/**
 * @param {string} q
 * @param {number} limit
 * @param {import("../types.js").MemoryRow[]} files
 */
async function searchResults(q, limit, files) {
  /** @type {{pointers: {id: string, kind: string, title: string}[], more: boolean}} */
  const { pointers, more } = await get("memory/search", {
    q,
    limit: Math.min(limit, MOST_RESULTS),
    all: "true",
  });
  /** @type {Record<string, string>} */
  const kinds = { ruling: say("Pinned"), handoff: say("Session"), session: say("Session") };
  const records = pointers.map(({ id, kind, title }) =>
    row({
      title,
      note: id,
      aside: kinds[kind] && badge(kinds[kind], kind),
      href: recordHref(id, { q, shown: String(limit) }),
    }),
  );
  const hasWords = hasWordsOf(q);
  const lines = files.flatMap(({ title: path, text = "" }) =>
    text.split("\n").flatMap((title, index) => {
      const line = String(index + 1);
      return hasWords(foldForSearch(title))
        ? [row({ title, note: `${path}:${line}`, href: href(["memory", "file", path], { line }) })]
        : [];
    }),
  );
  const hasMore = more && pointers.length === limit && limit < MOST_RESULTS;
  const caveat =
    more &&
    !hasMore &&
    h("p", { class: "note" }, say("More matches than can be shown. Add a word to narrow the search."));
  return { content: [rows([...records, ...lines], say("Nothing matches.")), caveat], hasMore };
}
