// Routes to the memory pages. On all of them, Escape goes up one level.

import { ApiError, get, request } from "../api.js";
import { h } from "../dom.js";
import { GraphView } from "../graph/view.js";
import { icon } from "../icons.js";
import { moveRowFocus, page } from "../layout.js";
import { href, navigate, recordHref } from "../router.js";
import { say } from "../strings.js";
import { button, saveFile } from "../widgets.js";
import { breadcrumbsTo } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { recordPage } from "./record.js";
import { instructionFilePage, sectionPage } from "./section.js";

/**
 * @param {import("../types.js").Route} route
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

/** @param {import("../types.js").Route} route */
function pageForRoute({ path: [, name, argument = ""], query }) {
  if (name === "record") return recordPage(argument, query);
  if (name === "file") return instructionFilePage(argument, Number(query.get("line")));
  if (name === "graph") return graphPage();
  return name ? sectionPage(name) : overviewPage(query.get("q") ?? "");
}

/** @param {unknown} error */
function memoryOffPage(error) {
  if (!(error instanceof ApiError && error.status === 409)) throw error;
  const link = h("a", { href: href(["settings"]) }, say("Turn it on in Settings."));
  return page({ title: say("Memory") }, h("p", { class: "empty" }, say("Memory is off."), " ", link));
}

async function graphPage() {
  const view = new GraphView((await get("memory/graph")).graph, recordHref);
  const save = async () =>
    saveFile("mercury-memory.html", await (await request("GET", "memory/graph.html")).blob());
  const actions = [button([icon("download"), say("Save as a file")], save)];
  return page({ title: say("Graph"), breadcrumbs: breadcrumbsTo(), actions, isWide: true }, view.node);
}
