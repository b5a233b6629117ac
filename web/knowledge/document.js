// Shows a document as its passages, with the cited one marked and in view.

import { get } from "../api.js";
import { h } from "../dom.js";
import { page } from "../layout.js";
import { externalLink, Markdown } from "../markdown.js";
import { href } from "../router.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";

/** @typedef {import("../types.js").Passage} Passage */
/** @typedef {{passages: Passage[], firstOffset: string | null, nextOffset: string | null}} Part */

/** @param {string} id */
export function passageHref(id) {
  return href(["knowledge", "passage", id]);
}

/**
 * @param {Record<string, string>} query It names a passage, or a source and a path.
 * @returns {Promise<import("../types.js").Page>}
 */
export async function documentPage(query) {
  /** @type {Part & {source: string, path: string, title: string, originalUrl: string | null}} */
  const { source, path, title, originalUrl, ...first } = await get("knowledge/document", query);
  const body = h("div", { class: "stack" });
  let lastLocation = title;

  const passageView = async (/** @type {Passage} */ { id, location, text }) => {
    const [markdown, isNewPlace] = [new Markdown(), location !== lastLocation];
    lastLocation = location;
    await markdown.show(/\.[ct]sv$/i.test(path) ? text.replace(/^/gm, "    ") : text);
    const props =
      id === query.id ? { class: "passage cited", "aria-current": "location" } : { class: "passage" };
    return h("div", props, isNewPlace && location && h("h2", { dir: "auto" }, location), markdown.node);
  };
  const append = async (/** @type {Part} */ { passages, firstOffset, nextOffset }) => {
    const views = await Promise.all(passages.map(passageView));
    if (firstOffset && !body.hasChildNodes())
      body.append(loader(say("Read from the start"), firstOffset, true));
    body.append(...views, ...(nextOffset ? [loader(say("Show more"), nextOffset, false)] : []));
  };
  const loader = (
    /** @type {string} */ label,
    /** @type {string} */ offset,
    /** @type {boolean} */ restarts,
  ) => {
    const node = button(label, async () => {
      const part = await get("knowledge/document", { ...query, offset });
      if (restarts) body.replaceChildren();
      await append(part);
      node.remove();
    });
    return node;
  };
  await append(first);

  const view = page(
    {
      title,
      breadcrumbs: [
        [say("Knowledge"), href(["knowledge"])],
        [source, href(["knowledge", "source", source])],
      ],
      actions: [originalUrl && externalLink(originalUrl, [say("Open the original")], "button")],
    },
    h("p", { class: "note", dir: "auto" }, path),
    body,
  );
  return { ...view, onShow: () => body.querySelector(".cited")?.scrollIntoView({ block: "center" }) };
}
