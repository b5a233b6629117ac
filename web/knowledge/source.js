// The page for one source: its state, its failures and its documents.

import { ApiError, get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { badge, page, row, rows, section } from "../layout.js";
import { href, navigate } from "../router.js";
import { write } from "../store.js";
import { formatDateTime, say, say_count } from "../strings.js";
import { button, dialog, iconButton, toast } from "../widgets.js";
import { uploadFiles } from "./source-dialogs.js";

/** @typedef {import("../types.js").Source} Source */
/** @typedef {{path: string, title: string, problem: string | null}} Listed */

/** @param {Source} source */
export function stateBadges({ state, stateLabel, failures }) {
  return [
    state !== "ready" && badge(stateLabel, state === "failed" ? "stale" : ""),
    failures > 0 && badge(say_count("{count} file not read", "{count} files not read", failures), "stale"),
  ];
}

/**
 * @param {Source[]} sources
 * @param {string} name
 * @param {boolean} mayManage
 * @param {import("../store.js").Read} read
 */
export async function sourcePage(sources, name, mayManage, read) {
  const source = sources.find((each) => each.name === name);
  if (!source) throw new ApiError(say("That is no longer there."), 404);
  const { kind, address, role, rooms = [], syncedAt, problem } = source;
  const deleteButton = (/** @type {string} */ path) =>
    mayManage &&
    kind === "uploads" &&
    iconButton("trash", say("Delete {name}", { name: path }), () =>
      confirmRemoval(path, () => write("DELETE", withQuery("knowledge/uploads", { source: name, path }))),
    );
  const failureRow = (/** @type {Listed} */ { path, problem }) =>
    row({ title: path, note: problem ?? "", aside: deleteButton(path) });
  const documentRow = (/** @type {Listed} */ { path, title }) => {
    const [address, aside] = [href(["knowledge", "source", name, path]), deleteButton(path)];
    return aside
      ? row({ title: h("a", { href: address }, title), note: path, aside })
      : row({ title, note: path, href: address });
  };
  const facts = [
    role ? say("Only for the role {role}", { role }) : say("For the whole team"),
    rooms.length > 0 && say("Granted to {rooms}", { rooms: rooms.join(", ") }),
    syncedAt && say("Last read: {time}", { time: formatDateTime(syncedAt) }),
  ];
  return page(
    {
      title: name,
      breadcrumbs: [[say("Knowledge"), href(["knowledge"])]],
      actions: mayManage ? actionsFor(source) : [],
    },
    h(
      "div",
      { class: "stack" },
      h("div", { class: "row" }, source.state === "ready" && badge(source.stateLabel), stateBadges(source)),
      address && h("p", { class: "note" }, address),
      problem && h("p", { class: "problem" }, problem),
      h(
        "ul",
        { class: "footnotes" },
        facts.filter(Boolean).map((each) => h("li", {}, each)),
      ),
    ),
    source.failures > 0 &&
      section(
        say("Not read"),
        await pagedRows(read, { source: name, failed: "true", limit: "10" }, failureRow),
      ),
    section(
      say_count("{count} document", "{count} documents", source.documents),
      await pagedRows(read, { source: name }, documentRow),
    ),
  );
}

/**
 * @param {import("../store.js").Read} read
 * @param {Record<string, string>} query
 * @param {(document: Listed) => HTMLElement} rowOf
 */
async function pagedRows(read, query, rowOf) {
  /** @type {{documents: Listed[], more: boolean}} */
  let last = await read("knowledge/documents", query);
  const list = rows(last.documents.map(rowOf));
  const showMore = async () => {
    last = await get("knowledge/documents", { ...query, after: last.documents.at(-1)?.path ?? "" });
    list.append(...last.documents.map(rowOf));
    more.hidden = !last.more;
  };
  const more = button(say("Show more"), showMore, { class: "button more", hidden: !last.more });
  return [list, more];
}

/** @param {Source} source */
function actionsFor({ name, kind }) {
  if (kind === "wiki") return [];
  const syncNow = async () => {
    await write("POST", withQuery("knowledge/sync", { name }));
    toast(say("Being read"));
  };
  const remove = () =>
    confirmRemoval(name, async () => {
      await write("DELETE", withQuery("knowledge/sources", { name }));
      navigate(href(["knowledge"]));
    });
  return [
    kind === "uploads"
      ? button(say("Upload"), () => uploadFiles(name))
      : button(say("Read it again"), syncNow),
    iconButton("trash", say("Remove"), remove),
  ];
}

/**
 * @param {string} name
 * @param {() => unknown} remove
 */
function confirmRemoval(name, remove) {
  const body = [h("p", {}, say("Mercury deletes its copy, and no longer answers from it."))];
  return dialog(
    { title: say("Remove {name}?", { name }), body, action: say("Remove"), isDangerous: true },
    remove,
  );
}
