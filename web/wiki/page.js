// The pages for browsing and searching the wiki.

import { get } from "../api.js";
import { foldForSearch, h, hasWordsOf } from "../dom.js";
import { icon } from "../icons.js";
import { moveRowFocus, page, row, rows, section } from "../layout.js";
import { Markdown } from "../markdown.js";
import { href } from "../router.js";
import { searchableList } from "../searchable-list.js";
import { say } from "../strings.js";
import { button, iconButton } from "../widgets.js";
import {
  deleteNote,
  draftNotice,
  editNote,
  NOTES_FOLDER,
  newNote,
  pageTitle,
  renameNote,
  shareNote,
} from "./note-dialogs.js";

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("../types.js").Page>}
 */
export async function wikiPage({ path: [, path], read }) {
  if (!path) return indexPage(read);
  const [{ content, version }, markdown] = [await read("wiki/read", { path }), new Markdown(path)];
  await markdown.show(content);
  const actions = [
    button(say("Edit"), () => editNote(path)),
    button(say("Share"), () => shareNote(path)),
    iconButton("edit", say("Rename this note"), () => renameNote(path)),
    iconButton("trash", say("Delete this note"), () => deleteNote(path, version)),
  ];
  return page(
    {
      title: pageTitle(path),
      breadcrumbs: [[say("Wiki"), href(["wiki"])]],
      actions: path.startsWith(NOTES_FOLDER) ? actions : [],
    },
    draftNotice(path),
    markdown.node,
  );
}

/**
 * @param {import("../store.js").Read} read
 * @returns {Promise<import("../types.js").Page>}
 */
async function indexPage(read) {
  /** @type {{files: string[]}} */
  const { files } = await read("wiki/list");
  const { nodes } = await searchableList(
    { label: say("Search the wiki"), parameter: "q", pageSize: 100 },
    (q, limit) => (q ? searchResults(files, q, limit) : allPages(files, limit)),
  );
  const view = page(
    { title: say("Wiki"), actions: [button([icon("plus"), say("New note")], newNote)] },
    nodes,
  );
  return { ...view, onKey: (event) => moveRowFocus(event, view.node) };
}

/**
 * @param {string[]} files
 * @param {number} limit
 */
async function allPages(files, limit) {
  const [own = [], team = []] = ["personal/", "curated/"].map((folder) =>
    files.filter((path) => path.startsWith(folder)),
  );
  const sections = [
    section(say("The team's pages"), rows(team.slice(0, limit).map(pageRow))),
    section(say("Your notes"), rows(own.slice(0, limit).map(pageRow))),
  ];
  return {
    content: [h("div", { class: "stack wide" }, sections)],
    hasMore: Math.max(own.length, team.length) > limit,
  };
}

/**
 * @param {string[]} files
 * @param {string} q
 * @param {number} limit
 */
async function searchResults(files, q, limit) {
  /** @type {{matches: {path: string, line: number, text: string}[], truncated?: boolean}} */
  const { matches, truncated } = await get("wiki/search", { q: q.slice(0, 200) });
  const hasWords = hasWordsOf(q);
  const found = [
    ...files.filter((path) => hasWords(foldForSearch(pageTitle(path)))).map(pageRow),
    ...matches.map(({ path, text }) =>
      row({ title: text, note: pageTitle(path), href: href(["wiki", path]) }),
    ),
  ];
  const caveat =
    truncated &&
    h("p", { class: "note" }, say("More matches than can be shown. Add a word to narrow the search."));
  return {
    content: [caveat, rows(found.slice(0, limit), say("Nothing matches."))],
    hasMore: found.length > limit,
  };
}

/** @param {string} path */
function pageRow(path) {
  return row({ title: pageTitle(path), href: href(["wiki", path]) });
}
