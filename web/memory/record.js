// Whatever an id opens: a fact, a session or a topic's page.

import { get } from "../api.js";
import { fill, folded, h } from "../dom.js";
import { badge, page, row, rows, section } from "../layout.js";
import { recordHref } from "../router.js";
import { date, say } from "../strings.js";
import { searchBox } from "../widgets.js";
import { factPage, footnotes, isCurrent } from "./fact.js";
import { trailTo, withSearchLine } from "./navigation.js";

/** @typedef {import("../types.js").MemoryRecord} MemoryRecord */

/**
 * @param {string} id
 * @param {URLSearchParams} query
 */
export async function recordPage(id, query) {
  /** @type {{record: MemoryRecord}} */
  const { record } = await get("memory/record", { id });
  const [trail, topic] = [trailTo(query.get("from"), query.get("q") ?? ""), query.get("topic")];
  if (topic) trail.push([nameOf(topic), recordHref(topic, { from: "topics" })]);
  if (record.kind === "page") return topicPage(record);
  if (record.kind === "fact" || record.kind === "ruling") return factPage(record, trail, query);
  const note = record.note
    ? h("p", { class: "source verbatim" }, record.note)
    : h("p", { class: "muted" }, say("This session left no note."));
  return page(
    { title: record.id, trail },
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
      note: `${fact.id} · ${date(fact.timestamp)}`,
      aside: fact.staleSince && badge(say("Gone stale"), "stale"),
      href: recordHref(fact.id, { from: "topics", topic: id }),
    });
  const show = (query = "") => {
    const matching = facts.filter((fact) => folded(fact.text).includes(folded(query)));
    const history = matching.filter((fact) => !isCurrent(fact));
    fill(
      list,
      rows(matching.filter(isCurrent).map(rowOf), query ? say("Nothing matches.") : undefined),
      history.length > 0 && section(say("In the history"), rows(history.map(rowOf))),
    );
  };
  const search = searchBox(say("Filter"), show);
  show();
  const rest =
    otherParts.length > 0 && footnotes([say("It goes on in {ids}.", { ids: ` ${otherParts.join(" ")} ` })]);
  return withSearchLine(
    page({ title: nameOf(id), trail: trailTo("topics") }, search.node, list, rest),
    search.input,
  );
}

/** @param {string} pageId */
function nameOf(pageId) {
  return pageId.replace("doc:", "");
}
