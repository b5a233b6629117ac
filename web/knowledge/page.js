// The Knowledge page: search, the sources with their state, the team's memory and notes under review.

import { get } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { badge, moveRowFocus, page, row, rows, section } from "../layout.js";
import { addTeamFact } from "../memory/fact-dialogs.js";
import { href, recordHref } from "../router.js";
import { filterableList, searchableList } from "../searchable-list.js";
import { formatDate, say, say_count } from "../strings.js";
import { button } from "../widgets.js";
import { documentPage, passageHref } from "./document.js";
import { submissionRows } from "./review.js";
import { sourcePage, stateBadges } from "./source.js";
import { addSource, uploadFiles } from "./source-dialogs.js";

/** @typedef {import("../types.js").Source} Source */

const EXCERPT_CHARS = 280;
const MOST_RESULTS = 100;

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("../types.js").Page>}
 */
export async function knowledgePage({ path: [, kind, name = "", path = ""], read }) {
  if (kind === "passage") return documentPage({ id: name });
  if (kind === "source" && path) return documentPage({ id: path, source: name });
  if (kind === "team") return teamPage(read);
  /** @type {{sources: Source[], mayManage: boolean, isMember: boolean}} */
  const { sources, mayManage, isMember } = await read("knowledge/sources");
  if (kind === "source") return sourcePage(sources, name, mayManage, read);

  const waiting = submissionRows((await read("wiki/submissions")).submissions, mayManage);
  const team = row({ title: say("The team's memory"), href: href(["knowledge", "team"]) });
  const overview = () => [
    waiting.length > 0 && section(say("Waiting for review"), rows(waiting)),
    section(say("Sources"), rows(sources.map(sourceRow), say("No source may be read here."))),
    isMember && rows([team]),
  ];
  const { nodes } = await searchableList(
    { label: say("Search the team's documents"), parameter: "q", pageSize: 10 },
    async (q, limit) =>
      q ? results(q, limit) : { content: [h("div", { class: "stack wide" }, overview())] },
  );
  const actions = [
    button([icon("attach"), say("Upload")], () => uploadFiles()),
    button([icon("plus"), say("Add a source")], addSource),
  ];
  const view = page({ title: say("Knowledge"), actions: mayManage ? actions : [] }, nodes);
  return { ...view, onKey: (event) => moveRowFocus(event, view.node) };
}

/** @param {Source} source */
function sourceRow(source) {
  return row({
    title: source.name,
    note: say_count("{count} document", "{count} documents", source.documents),
    aside: [source.role && badge(source.role, "ruling"), ...stateBadges(source)],
    href: href(["knowledge", "source", source.name]),
  });
}

/**
 * @param {string} q
 * @param {number} limit
 */
async function results(q, limit) {
  /** @type {{results: import("../types.js").Passage[]}} */
  const { results } = await get("knowledge/search", { q: q.slice(0, 1000), limit: limit + 1 });
  const found = results.slice(0, limit).map(({ id, title, location, source, text }) => {
    const place = [location !== title && location, source].filter(Boolean).join(" · ");
    const words = text.replace(/\]\([^()]*\)|<[^<>]+>|[[*`#]/g, "");
    return row({
      title: [h("b", {}, title), " ", h("span", { class: "note" }, place)],
      note: words.length > EXCERPT_CHARS ? `${words.slice(0, EXCERPT_CHARS)}…` : words,
      href: passageHref(id),
    });
  });
  return {
    content: [rows(found, say("Nothing matches."))],
    hasMore: results.length > limit && limit < MOST_RESULTS,
  };
}

/** @param {import("../store.js").Read} read */
async function teamPage(read) {
  /** @type {{rows: {id: string, title: string, timestamp: string, author?: string}[]}} */
  const { rows: facts } = await read("memory/list", { section: "facts", team: "true" });
  const { nodes } = await filterableList(
    facts,
    ({ title, author }) => `${title} ${author}`,
    ({ id, title, timestamp, author }) =>
      row({ title, note: [author, formatDate(timestamp)].filter(Boolean).join(" · "), href: recordHref(id) }),
  );
  return page(
    {
      title: say("The team's memory"),
      breadcrumbs: [[say("Knowledge"), href(["knowledge"])]],
      actions: [button([icon("plus"), say("Add")], addTeamFact)],
    },
    nodes,
  );
}
