// The pages for the instruction files, which the model reads whether memory is on or off.

import { h, isShortcut } from "../dom.js";
import { badge, page, row, rows } from "../layout.js";
import { href } from "../router.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";
import { cutWarning, draftNotice, editNote } from "../wiki/note-dialogs.js";
import { breadcrumbsTo } from "./navigation.js";

/** @typedef {{rows: import("../types.js").MemoryRow[], limit: number}} Instructions */

const OWN_INSTRUCTIONS = "personal/notes/MERCURY.md";

/** @param {import("../store.js").Read} read */
export async function instructionFilesPage(read) {
  /** @type {Instructions} */
  const { rows: files } = await read("instructions");
  const items = files.map(({ title, editable, isCut }) =>
    row({
      title,
      note: editable ? say("Yours") : say("The operator's"),
      aside: isCut && badge(say("Too long"), "stale"),
      href: href(["memory", "file", title]),
    }),
  );
  const own = h(
    "a",
    { class: "button", href: href(["memory", "file", OWN_INSTRUCTIONS]) },
    say("Your instructions"),
  );
  return page({ title: say("Instruction files"), breadcrumbs: breadcrumbsTo(), actions: [own] }, rows(items));
}

/**
 * @param {import("../store.js").Read} read
 * @param {string} path
 * @param {number} line
 * @returns {Promise<import("../types.js").Page>}
 */
export async function instructionFilePage(read, path, line) {
  /** @type {Instructions} */
  const { rows: files, limit } = await read("instructions");
  const file = files.find((each) => each.title === path);
  const isOwn = path.startsWith("personal/") && file?.readable !== false;
  const edit = () => editNote(path, limit);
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
    file?.isCut && h("p", { class: "problem" }, cutWarning(limit)),
    draftNotice(path),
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
