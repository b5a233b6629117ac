// Building elements. Text only ever becomes text nodes, so no markup in it can take effect.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props] Attributes, and listeners as `onclick`.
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
 * Replaces an element's children.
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
 * For filtering: equal whatever the case and accents.
 * @param {string} text
 */
export function foldForSearch(text) {
  // Marks go first too, since normalising a run of them takes quadratic time. Two letters decompose into marks.
  return text
    .replace(/[\p{M}\uff9e\uff9f]/gu, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase();
}

/**
 * Whether a key was pressed alone, and not while writing.
 * @param {KeyboardEvent} event
 */
export function isShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat);
}
