// The pages for browsing and searching the wiki, and the dialogs for editing personal notes.

import { get, requestJson } from "./api.js";
import { foldForSearch, h, setChildren } from "./dom.js";
import { icon } from "./icons.js";
import { moveRowFocus, page, row, rows, section } from "./layout.js";
import { Markdown } from "./markdown.js";
import { href, navigate, reloadRoute } from "./router.js";
import { say } from "./strings.js";
import { button, dialog, field, searchBox } from "./widgets.js";

const NOTES_FOLDER = "personal/notes/";

/**
 * @param {import("./types.js").Route} route
 * @returns {Promise<import("./types.js").Page>}
 */
export async function wikiPage({ path: [, path] }) {
  if (!path) return indexPage();
  const [{ content }, markdown] = [await get("wiki/read", { path }), new Markdown(path)];
  await markdown.show(content);
  const actions = [path.startsWith(NOTES_FOLDER) && button(say("Edit"), () => editNote(path, content))];
  const title = pageTitle(path);
  return page({ title, breadcrumbs: [[say("Wiki"), href(["wiki"])]], actions }, markdown.node);
}

/**
 * @param {string} path
 * @param {string} text
 */
export async function editNote(path, text) {
  const input = h("textarea", { rows: 14, class: "source-text" }, text);
  const content = {
    title: pageTitle(path),
    body: [field(say("Text, in Markdown"), input)],
    action: say("Save"),
  };
  if (await dialog(content, () => requestJson("POST", "wiki/write", { path, content: input.value })))
    reloadRoute();
}

/** @returns {Promise<import("./types.js").Page>} */
async function indexPage() {
  /** @type {{files: string[]}} */
  const { files } = await get("wiki/list");
  const list = h("div", { class: "stack wide" });
  const pageRow = (/** @type {string} */ path) => row({ title: pageTitle(path), href: href(["wiki", path]) });
  const folderRows = (/** @type {string} */ folder) =>
    rows(files.filter((path) => path.startsWith(folder)).map(pageRow));
  const show = async (query = "") => {
    if (!query)
      return setChildren(
        list,
        section(say("The team's pages"), folderRows("curated/")),
        section(say("Your notes"), folderRows("personal/")),
      );
    /** @type {{matches: {path: string, line: number, text: string}[]}} */
    const { matches } = await get("wiki/grep", {
      pattern: query.slice(0, 200).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"),
    });
    const lines = matches.map(({ path, line, text }) =>
      row({ title: text, note: `${path}:${line}`, href: href(["wiki", path]) }),
    );
    const titleMatches = files.filter((path) =>
      foldForSearch(pageTitle(path)).includes(foldForSearch(query)),
    );
    if (query === search.input.value.trim())
      setChildren(list, rows([...titleMatches.map(pageRow), ...lines], say("Nothing matches.")));
  };
  const search = searchBox(say("Search the wiki"), show);
  await show();
  const view = page(
    { title: say("Wiki"), actions: [button([icon("plus"), say("New note")], () => newNote(files))] },
    search.node,
    list,
  );
  return { ...view, onKey: (event) => moveRowFocus(event, view.node) };
}

/** @param {string[]} existingPaths */
function newNote(existingPaths) {
  const [name, text] = [
    h("input", { required: true, maxlength: 100 }),
    h("textarea", { rows: 10, class: "source-text" }),
  ];
  const body = [field(say("Title"), name), field(say("Text, in Markdown"), text)];
  return dialog({ title: say("New note"), body, action: say("Save") }, async () => {
    const path = `${NOTES_FOLDER}${name.value.trim().replace(/\.md$/i, "")}.md`;
    if (existingPaths.some((each) => each.toLowerCase() === path.toLowerCase()))
      throw new Error(say("You have a note with that title."));
    await requestJson("POST", "wiki/write", { path, content: text.value });
    navigate(href(["wiki", path]));
  });
}

/** @param {string} path */
function pageTitle(path) {
  return path.replace(/^(curated|personal\/notes|personal)\/|\.md$/gi, "");
}
