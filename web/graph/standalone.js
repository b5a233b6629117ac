// The entry point of the exported HTML graph, whose data is embedded in the page.

import { h } from "../dom.js";
import { say, setCatalog } from "../strings.js";
import { GraphView } from "./view.js";

const saved = JSON.parse(document.getElementById("data")?.textContent ?? "");
setCatalog(saved);
document.body.append(
  h("main", { class: "standalone" }, h("h1", {}, say("Memory graph")), new GraphView(saved.graph).node),
);
