// Shows an answer's checked sources. Each opens its passage within the document.

import { h } from "../dom.js";
import { passageHref } from "../knowledge/document.js";
import { say } from "../strings.js";

/** @typedef {import("../types.js").Citation} Citation */

/** @param {Citation[]} sources */
export function sourceList(sources) {
  const items = sources.map(({ id, number, title, location, source }) => {
    const place = [location !== title && location, source].filter(Boolean).join(" · ");
    const link = h("a", { href: passageHref(id), dir: "auto" }, title);
    return h("li", { value: number }, link, " ", h("span", { class: "note" }, place));
  });
  return h("ol", { class: "sources", "aria-label": say("Sources") }, items);
}

/**
 * Turns each number in square brackets that stands for a source into a link.
 * @param {HTMLElement} answer
 * @param {Citation[]} sources
 */
export function linkCitations(answer, sources) {
  const byMark = new Map(sources.map((each) => [`[${each.number}]`, each]));
  const texts = [...answer.querySelectorAll(":not(a, code, a *, code *)")].flatMap((each) => [
    ...each.childNodes,
  ]);
  for (const text of texts.filter((each) => each instanceof Text)) {
    const parts = text.data.split(/(\[\d+\])/).map((part) => {
      const cited = byMark.get(part);
      return cited
        ? h("a", { class: "citation", href: passageHref(cited.id), title: cited.title }, part)
        : part;
    });
    if (parts.length > 1) text.replaceWith(...parts);
  }
}
