// The pages for memory's sections: the filterable lists, maintenance, and the instruction files.

import { get, requestJson } from "../api.js";
import { foldForSearch, h, isShortcut, setChildren } from "../dom.js";
import { badge, page, row, rows } from "../layout.js";
import { href, recordHref, reloadRoute } from "../router.js";
import { formatDate, formatDateTime, formatNumber, formatPeriod, say, say_count } from "../strings.js";
import { button, searchBox, toast } from "../widgets.js";
import { editNote } from "../wiki.js";
import { breadcrumbsTo, sectionNames, withTypeToSearch } from "./navigation.js";

const PAGE_SIZE = 200;
const OWN_INSTRUCTIONS = "personal/notes/MERCURY.md";

/** @param {string} section */
export async function sectionPage(section) {
  const head = { title: sectionNames()[section] ?? "", breadcrumbs: breadcrumbsTo() };
  if (section === "maintenance") return maintenancePage(head);
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows: all } = await get("memory/list", { section });
  const list = h("div", { class: "stack" });
  const searchable = all.map(({ title, text = "", id = "" }) => foldForSearch(`${title} ${text} ${id}`));
  const show = (query = "", limit = PAGE_SIZE) => {
    const matching = all.filter((_, index) => searchable[index]?.includes(foldForSearch(query)));
    const items = matching.slice(0, limit).map((each) => rowOf(each, section));
    const more = matching.length > limit && button(say("Show more"), () => show(query, limit + PAGE_SIZE));
    setChildren(list, rows(items, query ? say("Nothing matches.") : undefined), more);
  };
  const search = searchBox(say("Filter"), show);
  show();
  const linkProps = { class: "button", href: href(["memory", "file", OWN_INSTRUCTIONS]) };
  const actions = [section === "files" && h("a", linkProps, say("Your instructions"))];
  return withTypeToSearch(page({ ...head, actions }, search.node, list), search.input);
}

/**
 * @param {import("../types.js").MemoryRow} item
 * @param {string} from
 */
function rowOf({ id, title, timestamp = "", started, stale, count, models = [], hasNote, editable }, from) {
  if (from === "files") {
    return row({
      title,
      note: editable ? say("Yours") : say("The operator's"),
      href: href(["memory", "file", title]),
    });
  }
  const address = id && recordHref(id, { from });
  if (started) {
    const note = [id, ...models, formatPeriod(started, timestamp)].join(" · ");
    return row({ title: title || id, note, aside: hasNote && badge(say("Left a note")), href: address });
  }
  const size = count !== undefined && say_count("{count} fact", "{count} facts", count);
  const note = [size || id, formatDate(timestamp)].filter(Boolean).join(" · ");
  return row({ title, note, aside: stale && badge(say("Gone stale"), "stale"), href: address });
}

/** @param {{title: string, breadcrumbs: [string, string][]}} head */
async function maintenancePage(head) {
  const { sections, stale, archived, history, maintainedAt } = await get("memory");
  const run = async () => {
    const report = await requestJson("POST", "memory/maintenance");
    toast(
      say(
        "Maintenance is done. Filed: {filed}. Merged: {merged}. Pages split: {split}. Stale: {stale}. Archived: {archived}.",
        report,
      ),
    );
    reloadRoute();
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

/**
 * @param {string} path
 * @param {number} line
 * @returns {Promise<import("../types.js").Page>}
 */
export async function instructionFilePage(path, line) {
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows: files } = await get("memory/list", { section: "files" });
  const file = files.find((each) => each.title === path);
  const isOwn = path.startsWith("personal/") && file?.readable !== false;
  const edit = async () => editNote(path, file ? (await get("wiki/read", { path })).content : "");
  const editButton = button([say("Edit"), h("kbd", { "aria-hidden": "true" }, "e")], edit, {
    "aria-keyshortcuts": "e",
  });
  const lines = (file?.text ? file.text.split("\n") : []).map((text, index) =>
    h("li", { class: index + 1 === line && "found" }, text),
  );
  const emptyText =
    file?.readable === false ? say("That file cannot be read.") : say("There is nothing here yet.");
  const title = path.split("/").at(-1) ?? path;
  const view = page(
    { title, breadcrumbs: breadcrumbsTo("files"), actions: [isOwn && editButton] },
    h("p", { class: "muted" }, say("The model reads this before every conversation.")),
    lines.length ? h("ol", { class: "lines verbatim" }, lines) : h("p", { class: "empty" }, emptyText),
  );
  return {
    ...view,
    onShow: () => lines[line - 1]?.scrollIntoView({ block: "center" }),
    onKey(event) {
      if (!(isOwn && isShortcut(event) && event.key === "e")) return;
      event.preventDefault();
      editButton.click();
    },
  };
}
