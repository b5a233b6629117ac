// Browsing and searching the wiki, and writing one's own notes.

import { call, get } from "./api.js";
import { fill, folded, h } from "./dom.js";
import { icon } from "./icons.js";
import { page, row, rows, section, stepThroughRows } from "./layout.js";
import { Markdown } from "./markdown.js";
import { go, href, refresh } from "./router.js";
import { say } from "./strings.js";
import { button, dialog, field, searchBox } from "./widgets.js";

const NOTES = "personal/notes/";

/**
 * @param {import("./types.js").Route} route
 * @returns {Promise<import("./types.js").Page>}
 */
export async function wikiPage({ path: [, path] }) {
  if (!path) return indexPage();
  const [{ content }, markdown] = [await get("wiki/read", { path }), new Markdown(path)];
  await markdown.show(content);
  const actions = [path.startsWith(NOTES) && button(say("Edit"), () => editNote(path, content))];
  return page({ title: nameOf(path), trail: [[say("Wiki"), href(["wiki"])]], actions }, markdown.node);
}

/**
 * @param {string} path
 * @param {string} text
 */
export async function editNote(path, text) {
  const input = h("textarea", { rows: 14, class: "source-text" }, text);
  const content = {
    title: nameOf(path),
    body: [field(say("Text, in Markdown"), input)],
    action: say("Save"),
  };
  if (await dialog(content, () => call("POST", "wiki/write", { path, content: input.value }))) refresh();
}

/** @returns {Promise<import("./types.js").Page>} */
async function indexPage() {
  /** @type {{files: string[]}} */
  const { files } = await get("wiki/list");
  const list = h("div", { class: "stack wide" });
  const pageRow = (/** @type {string} */ path) => row({ title: nameOf(path), href: href(["wiki", path]) });
  const under = (/** @type {string} */ top) =>
    rows(files.filter((path) => path.startsWith(top)).map(pageRow));
  const show = async (query = "") => {
    if (!query)
      return fill(
        list,
        section(say("The team's pages"), under("curated/")),
        section(say("Your notes"), under("personal/")),
      );
    /** @type {{matches: {path: string, line: number, text: string}[]}} */
    const { matches } = await get("wiki/grep", {
      pattern: query.slice(0, 200).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"),
    });
    const lines = matches.map(({ path, line, text }) =>
      row({ title: text, note: `${path}:${line}`, href: href(["wiki", path]) }),
    );
    const named = files.filter((path) => folded(nameOf(path)).includes(folded(query))).map(pageRow);
    if (query === search.input.value.trim()) fill(list, rows([...named, ...lines], say("Nothing matches.")));
  };
  const search = searchBox(say("Search the wiki"), show);
  await show();
  const shown = page(
    { title: say("Wiki"), actions: [button([icon("plus"), say("New note")], () => newNote(files))] },
    search.node,
    list,
  );
  return { ...shown, onKey: (event) => stepThroughRows(event, shown.node) };
}

/** @param {string[]} taken */
function newNote(taken) {
  const [name, text] = [
    h("input", { required: true, maxlength: 100 }),
    h("textarea", { rows: 10, class: "source-text" }),
  ];
  const body = [field(say("Title"), name), field(say("Text, in Markdown"), text)];
  return dialog({ title: say("New note"), body, action: say("Save") }, async () => {
    const path = `${NOTES}${name.value.trim().replace(/\.md$/i, "")}.md`;
    if (taken.some((each) => each.toLowerCase() === path.toLowerCase()))
      throw new Error(say("You have a note with that title."));
    await call("POST", "wiki/write", { path, content: text.value });
    go(href(["wiki", path]));
  });
}

/** @param {string} path */
function nameOf(path) {
  return path.replace(/^(curated|personal\/notes|personal)\/|\.md$/gi, "");
}
