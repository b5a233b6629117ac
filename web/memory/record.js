// The page for a memory record, which is a fact, a session or a topic.

import { h } from "../dom.js";
import { badge, page, row, section } from "../layout.js";
import { href, recordHref } from "../router.js";
import { filterableList } from "../searchable-list.js";
import { formatDate, formatPeriod, say } from "../strings.js";
import { factPage, footnotes, isCurrent } from "./fact.js";
import { breadcrumbsTo, withTypeToSearch } from "./navigation.js";

/** @typedef {import("../types.js").MemoryRecord} MemoryRecord */

/**
 * @param {import("../store.js").Read} read
 * @param {string} id
 * @param {URLSearchParams} query
 */
export async function recordPage(read, id, query) {
  /** @type {{record: MemoryRecord}} */
  const { record } = await read("memory/record", { id });
  /** @type {[string, string][]} */
  const breadcrumbs = id.startsWith("team:")
    ? [[say("The team's memory"), href(["knowledge", "team"])]]
    : breadcrumbsTo(query.get("from"), query.get("q") ?? "");
  const topic = query.get("topic");
  if (topic) breadcrumbs.push([topicName(topic), recordHref(topic, { from: "topics" })]);
  if (record.kind === "page") return topicPage(read, record);
  if (record.kind === "fact" || record.kind === "ruling") return factPage(record, breadcrumbs, query);
  const note = record.note
    ? h("p", { class: "source verbatim" }, record.note)
    : h("p", { class: "muted" }, say("This session left no note."));
  return page(
    { title: say("Session"), breadcrumbs },
    h("p", { class: "note" }, formatPeriod(record.started, record.timestamp), " · ", record.id),
    record.summary && h("p", { class: "statement verbatim" }, record.summary),
    section(say("Its note for the next session"), note),
    section(say("What happened"), footnotes(record.footnotes)),
  );
}

/**
 * A long topic is stored in parts, which are shown as one list.
 * @param {import("../store.js").Read} read
 * @param {MemoryRecord} topic
 */
async function topicPage(read, topic) {
  const others = await Promise.all(
    topic.otherParts.map(async (id) => (await read("memory/record", { id })).record),
  );
  /** @type {MemoryRecord[]} */
  const facts = [topic, ...others].flatMap((part) => part.facts);
  const rowOf = (/** @type {MemoryRecord} */ fact) =>
    row({
      title: fact.text,
      note: `${fact.id} · ${formatDate(fact.timestamp)}`,
      aside: isCurrent(fact)
        ? fact.staleSince && badge(say("Gone stale"), "stale")
        : badge(say("In the history")),
      href: recordHref(fact.id, { from: "topics", topic: topic.id }),
    });
  const ordered = [...facts.filter(isCurrent), ...facts.filter((fact) => !isCurrent(fact))];
  const list = await filterableList(ordered, (fact) => `${fact.text} ${fact.id}`, rowOf);
  const view = page({ title: topicName(topic.id), breadcrumbs: breadcrumbsTo("topics") }, list.nodes);
  return withTypeToSearch(view, list.input);
}

/** @param {string} pageId */
function topicName(pageId) {
  return pageId.replace("doc:", "");
}
