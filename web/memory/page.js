// Routes to the memory pages. On all of them, Escape goes up one level.

import { get, hasStatus, request } from "../api.js";
import { h } from "../dom.js";
import { GraphView } from "../graph/view.js";
import { icon } from "../icons.js";
import { moveRowFocus, page, row, rows } from "../layout.js";
import { href, navigate, recordHref } from "../router.js";
import { say } from "../strings.js";
import { button, saveFile } from "../widgets.js";
import { instructionFilePage, instructionFilesPage } from "./instructions.js";
import { breadcrumbsTo } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { recordPage } from "./record.js";
import { sectionPage } from "./section.js";

/**
 * @param {import("../types.js").PageRequest} route
 * @returns {Promise<import("../types.js").Page>}
 */
export async function memoryPage(route) {
  const view = await pageForRoute(route).catch(memoryOffPage);
  return {
    ...view,
    onKey(event) {
      view.onKey?.(event);
      if (event.defaultPrevented) return;
      moveRowFocus(event, view.node);
      const isClearing = event.target instanceof HTMLInputElement && event.target.value;
      const parentHref = view.node.querySelector(".trail li:last-child a")?.getAttribute("href");
      if (event.key === "Escape" && !isClearing) navigate(parentHref ?? href(["chat"]));
    },
  };
}

/** @param {import("../types.js").PageRequest} route */
function pageForRoute({ path: [, name, argument = ""], query, read }) {
  if (name === "record") return recordPage(read, argument, query);
  if (name === "file") return instructionFilePage(read, argument, Number(query.get("line")));
  if (name === "files") return instructionFilesPage(read);
  if (name === "graph") return graphPage(read);
  return name ? sectionPage(read, name) : overviewPage(read);
}

/** @param {unknown} error */
function memoryOffPage(error) {
  if (!hasStatus(error, 409)) throw error;
  const link = h("a", { href: href(["settings"]) }, say("Turn it on in Settings."));
  const note = say("The model reads these even while memory is off.");
  return page(
    { title: say("Memory") },
    h("p", { class: "empty" }, say("Memory is off."), " ", link),
    rows([row({ title: say("Instruction files"), note, href: href(["memory", "files"]) })]),
  );
}

/** @param {import("../store.js").Read} read */
async function graphPage(read) {
  // The graph is too large to poll, so it is drawn again when the summary changes.
  const [{ graph }] = await Promise.all([get("memory/graph"), read("memory")]);
  const view = new GraphView(graph, recordHref);
  const save = async () =>
    saveFile("mercury-memory.html", await (await request("GET", "memory/graph.html")).blob());
  const actions = [button([icon("download"), say("Save as a file")], save)];
  return page({ title: say("Graph"), breadcrumbs: breadcrumbsTo(), actions, isWide: true }, view.node);
}
