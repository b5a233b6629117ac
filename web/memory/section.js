// The pages for memory's sections: the filterable lists, and maintenance.

import { h } from "../dom.js";
import { badge, page, row, rows } from "../layout.js";
import { recordHref } from "../router.js";
import { filterableList } from "../searchable-list.js";
import { write } from "../store.js";
import { formatDate, formatDateTime, formatNumber, formatPeriod, say, say_count } from "../strings.js";
import { button, toast } from "../widgets.js";
import { breadcrumbsTo, sectionNames, withTypeToSearch } from "./navigation.js";

/**
 * @param {import("../store.js").Read} read
 * @param {string} section
 */
export async function sectionPage(read, section) {
  const head = { title: sectionNames()[section] ?? "", breadcrumbs: breadcrumbsTo() };
  if (section === "maintenance") return maintenancePage(read, head);
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows: all } = await read("memory/list", { section });
  const list = await filterableList(
    all,
    ({ title, text = "", id = "" }) => `${title} ${text} ${id}`,
    (each) => rowOf(each, section),
  );
  return withTypeToSearch(page(head, list.nodes), list.input);
}

/**
 * @param {import("../types.js").MemoryRow} item
 * @param {string} from
 */
function rowOf({ id, title, timestamp = "", started, stale, count, models = [], hasNote }, from) {
  const address = id && recordHref(id, { from });
  if (started) {
    const note = [id, ...models, formatPeriod(started, timestamp)].join(" · ");
    return row({
      title: title || say("Session"),
      note,
      aside: hasNote && badge(say("Left a note")),
      href: address,
    });
  }
  const size = count !== undefined && say_count("{count} fact", "{count} facts", count);
  const note = [size || id, formatDate(timestamp)].filter(Boolean).join(" · ");
  return row({ title, note, aside: stale && badge(say("Gone stale"), "stale"), href: address });
}

/**
 * @param {import("../store.js").Read} read
 * @param {{title: string, breadcrumbs: [string, string][]}} head
 */
async function maintenancePage(read, head) {
  const { sections, stale, archived, history, maintainedAt } = await read("memory");
  const run = async () => {
    const report = await write("POST", "memory/maintenance");
    toast(
      say(
        "Maintenance is done. Filed: {filed}. Merged: {merged}. Pages split: {split}. Stale: {stale}. Archived: {archived}.",
        report,
      ),
    );
  };
  return page(
    { ...head, actions: [button(say("Run now"), run, { class: "button primary" })] },
    h(
      "p",
      {},
      say(
        "Maintenance files new facts, merges restatements and archives what has gone unused. It deletes nothing, and runs by itself.",
      ),
    ),
    rows([
      row({
        title: say("Last maintenance"),
        aside: maintainedAt ? formatDateTime(maintainedAt) : say("Not run yet"),
      }),
      row({ title: say("Waiting to be filed"), aside: formatNumber(sections.pending.count) }),
      row({ title: say("Stale"), aside: formatNumber(stale) }),
      row({ title: say("Archived"), aside: formatNumber(archived) }),
      row({ title: say("In the history"), aside: formatNumber(history) }),
    ]),
  );
}
