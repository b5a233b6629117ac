// Shows a chart or a file that Mercury made. Each is fetched with the person's token, which a plain link lacks.

import { hasStatus, request, withQuery } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { button, saveFile } from "../widgets.js";

// The space for a chart is kept free while it loads, so that the conversation does not jump.
const CHART_SIZE = { width: 1200, height: 675 };

/** @param {import("../types.js").MadeFile} file */
export function madeFile({ id, name, type }) {
  const content = async () => (await request("GET", withQuery("files", { id }))).blob();
  const download = button([icon("download"), name], async () => saveFile(name, await content()));
  if (type !== "image/png") return download;
  const picture = h("img", { alt: name.replace(/\.png$/, ""), ...CHART_SIZE });
  const link = h("a", { target: "_blank" }, picture);
  content().then(
    (blob) => {
      link.href = picture.src = URL.createObjectURL(blob);
    },
    (error) => {
      const problem = hasStatus(error, 404) ? say("That is no longer there.") : error.message;
      link.replaceWith(h("p", { class: "note" }, problem));
    },
  );
  return h("figure", { class: "chart" }, link, download);
}
