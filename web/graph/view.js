// The interactive memory graph. It also runs in the exported HTML file, so it must not call the server.

import { foldForSearch, h, setChildren, svg } from "../dom.js";
import { formatNumber, say, say_count } from "../strings.js";
import { computeLayout, edgePath, NODE_SIZE } from "./layout.js";

const ZOOM = { min: 0.1, max: 1.5, step: 1.25 };

export class GraphView {
  #canvas = h("div", { class: "graph-canvas" });
  #sheet = h("div", { class: "graph-sheet" }, this.#canvas);
  #viewport = h("div", { class: "graph-viewport" }, this.#sheet);
  #details = h("section", {
    class: "graph-details",
    "aria-label": say("The selected record"),
    tabindex: 0,
    hidden: true,
  });
  #matchCount = h("span", { role: "status" });
  /** @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  /** @type {Map<import("./layout.js").Edge, SVGElement>} */
  #lines = new Map();
  #zoom = 1;
  #graph;
  #layout;
  #recordHref;

  /**
   * @param {import("./layout.js").Graph} graph
   * @param {(id: string) => string} [recordHref] The exported file omits this, as it has no record pages.
   */
  constructor(graph, recordHref) {
    this.#graph = graph;
    this.#recordHref = recordHref;
    this.#layout = computeLayout(graph);
    this.#render();
    this.#addListeners();
    const empty = !graph.facts.length && h("p", { class: "empty" }, say("There is nothing here yet."));
    const body = h("div", { class: "graph-body" }, empty || this.#viewport, this.#details);
    this.node = h("div", { class: "graph" }, this.#toolbar(), body, this.#legend());
    this.#filter("");
  }

  #render() {
    const { positions, width, height } = this.#layout;
    const facts = new Map(this.#graph.facts.map((fact) => [fact.id, fact]));
    for (const [id, { x, y }] of positions) {
      const fact = facts.get(id);
      const node = fact ? factNode(fact) : headingNode(id);
      Object.assign(node.style, {
        left: `${x}px`,
        top: `${y}px`,
        width: `${NODE_SIZE.width}px`,
        height: `${NODE_SIZE.height}px`,
      });
      node.addEventListener("click", () => this.#select(id));
      node.tabIndex = this.#nodes.size ? -1 : 0;
      this.#nodes.set(id, node);
    }
    for (const edge of this.#graph.edges) {
      const [from, to] = [positions.get(edge.from), positions.get(edge.to)];
      if (from && to)
        this.#lines.set(edge, svg("path", { class: edge.kind, d: edgePath(edge.kind, from, to) }));
    }
    const arrowhead = svg(
      "marker",
      { id: "tip", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" },
      svg("path", { d: "M0 0L6 3L0 6z" }),
    );
    const edges = svg("svg", { class: "graph-edges", width, height, "aria-hidden": "true" }, arrowhead, [
      ...this.#lines.values(),
    ]);
    setChildren(this.#canvas, edges, [...this.#nodes.values()]);
    this.#zoomTo(1);
  }

  #addListeners() {
    const viewport = this.#viewport;
    viewport.addEventListener("keydown", (event) => this.#onKey(event));
    viewport.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1)
        viewport.scrollBy(-event.movementX, -event.movementY);
    });
    viewport.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.#zoomTo(this.#zoom * 2 ** (-event.deltaY / 300));
    });
  }

  #toolbar() {
    const zoomButton = (
      /** @type {string} */ symbol,
      /** @type {string} */ label,
      /** @type {() => number} */ zoom,
    ) =>
      h(
        "button",
        { class: "button", "aria-label": label, title: label, onclick: () => this.#zoomTo(zoom()) },
        symbol,
      );
    const { width, height } = this.#layout;
    const zoomToFit = () =>
      Math.min(1, this.#viewport.clientWidth / width, this.#viewport.clientHeight / height);
    /** @type {HTMLInputElement} */
    const input = h("input", {
      type: "search",
      placeholder: say("Filter"),
      "aria-label": say("Filter"),
      oninput: () => this.#filter(input.value),
    });
    return h(
      "div",
      { class: "row graph-tools" },
      input,
      this.#matchCount,
      zoomButton("−", say("Zoom out"), () => this.#zoom / ZOOM.step),
      zoomButton("+", say("Zoom in"), () => this.#zoom * ZOOM.step),
      zoomButton(say("Fit"), say("Fit"), zoomToFit),
    );
  }

  #legend() {
    const entry = (/** @type {string} */ mark, /** @type {string} */ label) =>
      h("li", {}, h("i", { class: mark }), label);
    const { leftOut } = this.#graph;
    return h(
      "ul",
      { class: "graph-legend" },
      entry("mark pinned", say("Pinned")),
      entry("mark stale", say("Gone stale")),
      entry("line supersedes", say("Replaces")),
      entry("line ruling", say("Falls under")),
      entry("line session", say("Made in")),
      h("li", {}, [say("Offered"), say("Opened"), say("Cited")].join(" · ")),
      leftOut > 0 &&
        h(
          "li",
          {},
          say_count("{count} older fact is not drawn.", "{count} older facts are not drawn.", leftOut),
        ),
    );
  }

  /** @param {number} wanted */
  #zoomTo(wanted) {
    const [viewport, zoom] = [this.#viewport, Math.min(ZOOM.max, Math.max(ZOOM.min, wanted))];
    const [halfWidth, halfHeight, change] = [
      viewport.clientWidth / 2,
      viewport.clientHeight / 2,
      zoom / this.#zoom,
    ];
    const [left, top] = [
      (viewport.scrollLeft + halfWidth) * change,
      (viewport.scrollTop + halfHeight) * change,
    ];
    this.#zoom = zoom;
    this.#canvas.style.scale = String(zoom);
    Object.assign(this.#sheet.style, {
      width: `${this.#layout.width * zoom}px`,
      height: `${this.#layout.height * zoom}px`,
    });
    viewport.scrollTo(left - halfWidth, top - halfHeight);
  }

  /** @param {string} query */
  #filter(query) {
    const wanted = foldForSearch(query.trim());
    const matching = this.#graph.facts.filter((fact) =>
      foldForSearch(`${fact.id} ${fact.text}`).includes(wanted),
    );
    const ids = new Set(wanted ? matching.map((fact) => fact.id) : []);
    for (const [id, node] of this.#nodes) node.classList.toggle("match", ids.has(id));
    this.#matchCount.textContent = say_count("{count} fact", "{count} facts", matching.length);
    this.#canvas.querySelector(".match")?.scrollIntoView({ block: "center", inline: "center" });
  }

  /** @param {string} id */
  #select(id) {
    const record = [...this.#graph.facts, ...this.#graph.sessions].find((each) => each.id === id);
    const ownEdges = this.#graph.edges.filter((edge) => edge.from === id || edge.to === id);
    for (const [each, node] of this.#nodes) node.classList.toggle("selected", each === id);
    for (const [edge, line] of this.#lines) line.classList.toggle("selected", ownEdges.includes(edge));
    const neighbours = ownEdges.map((edge) => (edge.from === id ? edge.to : edge.from)).slice(0, 30);
    const close = h("button", { class: "button quiet", onclick: () => this.#close() }, say("Close"));
    setChildren(
      this.#details,
      h("div", { class: "row apart" }, h("h2", {}, id), close),
      h("p", { class: "verbatim" }, record?.text),
      h(
        "ul",
        { class: "footnotes" },
        (record?.footnotes ?? []).map((note) => h("li", {}, note)),
      ),
      h(
        "div",
        { class: "row" },
        neighbours.map((each) => h("button", { class: "button", onclick: () => this.#select(each) }, each)),
      ),
      this.#recordHref && h("a", { href: this.#recordHref(id) }, say("Open its page")),
    ).hidden = false;
    if (this.#zoom < 0.6) this.#zoomTo(1);
    this.#focus(this.#nodes.get(id));
  }

  #close() {
    this.#details.hidden = true;
    this.#focus(this.#canvas.querySelector("button.selected"));
  }

  /** @param {Element | null | undefined} node */
  #focus(node) {
    if (!(node instanceof HTMLElement)) return;
    for (const each of this.#nodes.values()) each.tabIndex = each === node ? 0 : -1;
    node.focus();
    node.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /**
   * An arrow key moves the focus to the nearest node in that direction.
   * @param {KeyboardEvent} event
   */
  #onKey(event) {
    const [right, down] =
      { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    if (event.key === "Escape" && !this.#details.hidden) this.#close();
    else if (right === undefined || down === undefined || !(event.target instanceof HTMLElement)) return;
    else {
      const { offsetLeft, offsetTop } = event.target;
      const ahead = [...this.#layout.positions].filter(
        ([, { x, y }]) => (x - offsetLeft) * right > NODE_SIZE.width || (y - offsetTop) * down > 1,
      );
      const distance = (/** @type {import("./layout.js").Point} */ { x, y }) =>
        Math.abs(x - offsetLeft) + Math.abs(y - offsetTop);
      const [id = ""] = ahead.sort(([, one], [, other]) => distance(one) - distance(other))[0] ?? [];
      this.#focus(this.#nodes.get(id));
    }
    event.preventDefault();
  }
}

/** @param {import("./layout.js").FactNode} fact */
function factNode({ title, pinned, stale, history, counts }) {
  const states = [
    pinned && say("Pinned"),
    stale && say("Gone stale"),
    history && say("In the history"),
  ].filter(Boolean);
  const used = say("Offered: {offered}. Opened: {opened}. Cited: {cited}.", counts);
  return h(
    "button",
    { class: history ? "node history" : "node", title: [...states, used].join(". ") },
    (pinned || stale) && h("i", { class: pinned ? "mark pinned" : "mark stale" }),
    h("span", {}, title),
    h("small", {}, [counts.offered, counts.opened, counts.cited].map(formatNumber).join(" · ")),
  );
}

/** @param {string} id */
function headingNode(id) {
  const name = id.slice(id.indexOf(":") + 1);
  const isSession = id.startsWith("ledger:");
  return h(
    "button",
    { class: isSession ? "node session" : "node topic" },
    h("span", {}, isSession ? say("Session {number}", { number: name }) : name),
  );
}
