// The page for a memory record, which is a fact, a session or a topic.

import { get } from "../api.js";
import { foldForSearch, h, setChildren } from "../dom.js";
import { badge, page, row, rows, section } from "../layout.js";
import { recordHref } from "../router.js";
import { formatDate, say } from "../strings.js";
import { searchBox } from "../widgets.js";
import { factPage, footnotes, isCurrent } from "./fact.js";
import { breadcrumbsTo, withTypeToSearch } from "./navigation.js";

/** @typedef {import("../types.js").MemoryRecord} MemoryRecord */

/**
 * @param {string} id
 * @param {URLSearchParams} query
 */
export async function recordPage(id, query) {
  /** @type {{record: MemoryRecord}} */
  const { record } = await get("memory/record", { id });
  const [breadcrumbs, topic] = [breadcrumbsTo(query.get("from"), query.get("q") ?? ""), query.get("topic")];
  if (topic) breadcrumbs.push([topicName(topic), recordHref(topic, { from: "topics" })]);
  if (record.kind === "page") return topicPage(record);
  if (record.kind === "fact" || record.kind === "ruling") return factPage(record, breadcrumbs, query);
  const note = record.note
    ? h("p", { class: "source verbatim" }, record.note)
    : h("p", { class: "muted" }, say("This session left no note."));
  return page(
    { title: record.id, breadcrumbs },
    record.summary && h("p", { class: "statement verbatim" }, record.summary),
    section(say("Its note for the next session"), note),
    section(say("What happened"), footnotes(record.footnotes)),
  );
}

/** @param {MemoryRecord} topic */
function topicPage({ id, facts, otherParts }) {
  const list = h("div", { class: "stack" });
  const rowOf = (/** @type {MemoryRecord} */ fact) =>
    row({
      title: fact.text,
      note: `${fact.id} · ${formatDate(fact.timestamp)}`,
      aside: fact.staleSince && badge(say("Gone stale"), "stale"),
      href: recordHref(fact.id, { from: "topics", topic: id }),
    });
  const show = (query = "") => {
    const matching = facts.filter((fact) => foldForSearch(fact.text).includes(foldForSearch(query)));
    const history = matching.filter((fact) => !isCurrent(fact));
    setChildren(
      list,
      rows(matching.filter(isCurrent).map(rowOf), query ? say("Nothing matches.") : undefined),
      history.length > 0 && section(say("In the history"), rows(history.map(rowOf))),
    );
  };
  const search = searchBox(say("Filter"), show);
  show();
  const rest =
    otherParts.length > 0 && footnotes([say("It goes on in {ids}.", { ids: ` ${otherParts.join(" ")} ` })]);
  return withTypeToSearch(
    page({ title: topicName(id), breadcrumbs: breadcrumbsTo("topics") }, search.node, list, rest),
    search.input,
  );
}

/** @param {string} pageId */
function topicName(pageId) {
  return pageId.replace("doc:", "");
}
