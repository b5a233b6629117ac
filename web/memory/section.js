// One section of memory, which typing filters.

import { call, get } from "../api.js";
import { fill, folded, h, isShortcut } from "../dom.js";
import { badge, page, row, rows } from "../layout.js";
import { href, recordHref, refresh } from "../router.js";
import { date, dateAndTime, number, period, say, say_count } from "../strings.js";
import { button, searchBox, toast } from "../widgets.js";
import { editNote } from "../wiki.js";
import { sectionNames, trailTo, withSearchLine } from "./navigation.js";

const PAGE = 200;
const OWN_INSTRUCTIONS = "personal/notes/MERCURY.md";

/** @param {string} section */
export async function listPage(section) {
  const head = { title: sectionNames()[section] ?? "", trail: trailTo() };
  if (section === "maintenance") return maintenancePage(head);
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows: all } = await get("memory/list", { section });
  const list = h("div", { class: "stack" });
  const searchable = all.map(({ title, text = "", id = "" }) => folded(`${title} ${text} ${id}`));
  const show = (query = "", most = PAGE) => {
    const matching = all.filter((_, index) => searchable[index]?.includes(folded(query)));
    const items = matching.slice(0, most).map((each) => rowOf(each, section));
    const more = matching.length > most && button(say("Show more"), () => show(query, most + PAGE));
    fill(list, rows(items, query ? say("Nothing matches.") : undefined), more);
  };
  const search = searchBox(say("Filter"), show);
  show();
  const own = { class: "button", href: href(["memory", "file", OWN_INSTRUCTIONS]) };
  const actions = [section === "files" && h("a", own, say("Your instructions"))];
  return withSearchLine(page({ ...head, actions }, search.node, list), search.input);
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
    const note = [id, ...models, period(started, timestamp)].join(" · ");
    return row({ title: title || id, note, aside: hasNote && badge(say("Left a note")), href: address });
  }
  const size = count !== undefined && say_count("{count} fact", "{count} facts", count);
  const note = [size || id, date(timestamp)].filter(Boolean).join(" · ");
  return row({ title, note, aside: stale && badge(say("Gone stale"), "stale"), href: address });
}

/** @param {{title: string, trail: [string, string][]}} head */
async function maintenancePage(head) {
  const { sections, stale, archived, history, maintainedAt } = await get("memory");
  const run = async () => {
    const report = await call("POST", "memory/maintenance");
    toast(
      say(
        "Maintenance is done. Filed: {filed}. Merged: {merged}. Pages split: {split}. Stale: {stale}. Archived: {archived}.",
        report,
      ),
    );
    refresh();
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
        aside: maintainedAt ? dateAndTime(maintainedAt) : say("Not run yet"),
      }),
      row({ title: say("Waiting to be filed"), aside: number(sections.pending.count) }),
      row({ title: say("Stale"), aside: number(stale) }),
      row({ title: say("Archived"), aside: number(archived) }),
      row({ title: say("In the history"), aside: number(history) }),
    ]),
  );
}

/**
 * @param {string} path
 * @param {number} line
 * @returns {Promise<import("../types.js").Page>}
 */
export async function filePage(path, line) {
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows: files } = await get("memory/list", { section: "files" });
  const file = files.find((each) => each.title === path);
  const isOwn = path.startsWith("personal/") && file?.readable !== false;
  const edit = async () => editNote(path, file ? (await get("wiki/read", { path })).content : "");
  const editing = button([say("Edit"), h("kbd", { "aria-hidden": "true" }, "e")], edit, {
    "aria-keyshortcuts": "e",
  });
  const lines = (file?.text ? file.text.split("\n") : []).map((text, index) =>
    h("li", { class: index + 1 === line && "found" }, text),
  );
  const nothing =
    file?.readable === false ? say("That file cannot be read.") : say("There is nothing here yet.");
  const shown = page(
    { title: path.split("/").at(-1) ?? path, trail: trailTo("files"), actions: [isOwn && editing] },
    h("p", { class: "muted" }, say("The model reads this before every conversation.")),
    lines.length ? h("ol", { class: "lines verbatim" }, lines) : h("p", { class: "empty" }, nothing),
  );
  return {
    ...shown,
    shown: () => lines[line - 1]?.scrollIntoView({ block: "center" }),
    onKey(event) {
      if (!(isOwn && isShortcut(event) && event.key === "e")) return;
      event.preventDefault();
      editing.click();
    },
  };
}
