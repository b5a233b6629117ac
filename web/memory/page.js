// The memory centre's pages. Esc goes back one level.

import { ApiError, get, request } from "../api.js";
import { h } from "../dom.js";
import { GraphView } from "../graph/view.js";
import { icon } from "../icons.js";
import { page, stepThroughRows } from "../layout.js";
import { go, href, recordHref } from "../router.js";
import { say } from "../strings.js";
import { button, saveFile } from "../widgets.js";
import { trailTo } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { recordPage } from "./record.js";
import { filePage, listPage } from "./section.js";

/**
 * @param {import("../types.js").Route} route
 * @returns {Promise<import("../types.js").Page>}
 */
export async function memoryPage(route) {
  const shown = await choose(route).catch(whenOff);
  return {
    ...shown,
    onKey(event) {
      shown.onKey?.(event);
      if (event.defaultPrevented) return;
      stepThroughRows(event, shown.node);
      const isClearing = event.target instanceof HTMLInputElement && event.target.value;
      const above = shown.node.querySelector(".trail li:last-child a")?.getAttribute("href");
      if (event.key === "Escape" && !isClearing) go(above ?? href(["chat"]));
    },
  };
}

/** @param {import("../types.js").Route} route */
function choose({ path: [, name, argument = ""], query }) {
  if (name === "record") return recordPage(argument, query);
  if (name === "file") return filePage(argument, Number(query.get("line")));
  if (name === "graph") return graphPage();
  return name ? listPage(name) : overviewPage(query.get("q") ?? "");
}

/** @param {unknown} error */
function whenOff(error) {
  if (!(error instanceof ApiError && error.status === 409)) throw error;
  const link = h("a", { href: href(["settings"]) }, say("Turn it on in Settings."));
  return page({ title: say("Memory") }, h("p", { class: "empty" }, say("Memory is off."), " ", link));
}

async function graphPage() {
  const view = new GraphView((await get("memory/graph")).graph, recordHref);
  const save = async () =>
    saveFile("mercury-memory.html", await (await request("GET", "memory/graph.html")).blob());
  const actions = [button([icon("download"), say("Save as a file")], save)];
  return page({ title: say("Graph"), trail: trailTo(), actions, isWide: true }, view.node);
}
