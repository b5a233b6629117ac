// The graph as a page of the memory centre.

import { get, request } from "../api.js";
import { GraphView } from "../graph/view.js";
import { icon } from "../icons.js";
import { page } from "../layout.js";
import { recordHref } from "../router.js";
import { say } from "../strings.js";
import { button, saveFile } from "../widgets.js";
import { trailTo } from "./sections.js";

export async function graphPage() {
  const view = new GraphView((await get("memory/graph")).graph, recordHref);
  const save = async () =>
    saveFile("mercury-memory.html", await (await request("GET", "memory/graph.html")).blob());
  const actions = [button([icon("download"), say("Save as a file")], save)];
  return page({ title: say("Graph"), trail: trailTo(), actions, isWide: true }, view.node);
}
