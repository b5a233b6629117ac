// DOM helpers. Strings always become text nodes, so they cannot inject HTML.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props] A function, such as `onclick`, becomes a listener. Other values become attributes.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, props = {}, ...children) {
  return setChildren(withProps(document.createElement(tag), props), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props]
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, props = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return setChildren(withProps(element, props), ...children);
}

/**
 * @param {string} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function mathml(tag, props, children) {
  const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  return setChildren(withProps(element, props), children);
}

/**
 * Replaces an element's children. Falsy children are skipped, so callers can write `condition && child`.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {(Child | Child[])[]} children
 */
export function setChildren(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Props} props
 */
function withProps(element, props) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * Lowercases text and removes accents, so that a search ignores both.
 * @param {string} text
 */
export function foldForSearch(text) {
  // Combining marks are also removed before normalizing, which takes quadratic time on a long run of them.
  // U+FF9E and U+FF9F are included because they are letters that decompose into marks.
  return text
    .replace(/[\p{M}\uff9e\uff9f]/gu, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase();
}

/**
 * Returns a test for whether a text has every word of the query, in any order.
 * @param {string} query
 */
export function hasWordsOf(query) {
  const words = foldForSearch(query).split(/\s+/);
  return (/** @type {string} */ foldedText) => words.every((word) => foldedText.includes(word));
}

/**
 * Makes these the element's children, and leaves those that it has already where they are, with their focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function syncChildren(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * A key press is a shortcut if it has no Ctrl, Meta or Alt, is no repeat, and is outside fields and dialogs.
 * @param {KeyboardEvent} event
 */
export function isShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat);
}
