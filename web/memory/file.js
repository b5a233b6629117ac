// An instruction file, at the line that matched. The person's own can be edited.

import { get } from "../api.js";
import { h, isShortcut } from "../dom.js";
import { page } from "../layout.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";
import { editNote } from "../wiki.js";
import { trailTo } from "./sections.js";

/**
 * @param {string} path
 * @param {number} line
 * @returns {Promise<import("../types.js").Page>}
 */
export async function filePage(path, line) {
  /** @type {{rows: import("../types.js").MemoryRow[]}} */
  const { rows } = await get("memory/list", { section: "files" });
  const file = rows.find((each) => each.title === path);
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
