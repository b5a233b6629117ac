// Layout components for every page except the chat.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { say } from "./strings.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {{title: string, breadcrumbs?: [string, string][], actions?: Child[], isWide?: boolean}} head
 * @param {(Child | Child[])[]} children
 * @returns {import("./types.js").Page}
 */
export function page({ title, breadcrumbs = [], actions = [], isWide }, ...children) {
  const crumbs = breadcrumbs.map(([label, address]) => h("li", {}, h("a", { href: address }, label)));
  const head = h(
    "header",
    { class: "bar" },
    crumbs.length > 0 &&
      h("nav", { class: "trail", "aria-label": say("Where you are") }, h("ol", {}, crumbs)),
    h("h1", { dir: "auto" }, title),
    h("div", { class: "row" }, actions),
  );
  const body = isWide
    ? children
    : [h("div", { class: "scroller", tabindex: 0 }, h("div", { class: "column" }, ...children))];
  return { title, node: h("div", { class: "page" }, head, ...body) };
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function section(title, ...children) {
  return h("section", { class: "stack" }, h("h2", {}, title), ...children);
}

/**
 * @param {{title: Child | Child[], note?: string, aside?: Child | Child[], href?: string}} parts
 */
export function row({ title, note, aside, href }) {
  const text = h(
    "div",
    { class: "grow" },
    h("div", { dir: "auto" }, title),
    note && h("div", { class: "note" }, note),
  );
  const parts = [text, aside && h("div", { class: "aside" }, aside)];
  return h("li", {}, href ? h("a", { href }, parts, icon("next")) : h("div", {}, parts));
}

/**
 * @param {HTMLElement[]} items
 * @param {string} [empty]
 */
export function rows(items, empty = say("There is nothing here yet.")) {
  return items.length ? h("ul", { class: "rows" }, items) : h("p", { class: "empty" }, empty);
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * The up and down arrow keys move the focus between a page's search box and its rows.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} container
 */
export function moveRowFocus(event, container) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || (event.target instanceof Element && event.target.matches("textarea, select"))) return;
  const focusable = [
    .../** @type {NodeListOf<HTMLElement>} */ (container.querySelectorAll(".search input, .rows a")),
  ];
  const next = focusable[focusable.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + step];
  if (next) {
    event.preventDefault();
    next.focus();
  }
}
