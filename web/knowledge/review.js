// Lists the notes that wait for review, and lets an admin read and decide each.

import { h } from "../dom.js";
import { badge, row } from "../layout.js";
import { write } from "../store.js";
import { formatDateTime, say } from "../strings.js";
import { button, choiceGroup, dialog, toast } from "../widgets.js";

/** @typedef {{id: number, path: string, author: string, content: string, replaces: boolean, timestamp: string}} Submission */

/**
 * @param {Submission[]} submissions
 * @param {boolean} mayDecide
 */
export function submissionRows(submissions, mayDecide) {
  return submissions.map((each) =>
    row({
      title: each.path,
      note: `${each.author} · ${formatDateTime(each.timestamp)}`,
      aside: [
        each.replaces && badge(say("Replaces a page"), "stale"),
        mayDecide && button(say("Review"), () => review(each)),
      ],
    }),
  );
}

/**
 * The note is shown as it was written, since rendering could hide words that the model will read.
 * @param {Submission} submission
 */
function review({ id, path, content }) {
  const choices = choiceGroup({ approve: say("Publish it for the whole team"), reject: say("Reject it") });
  choices.offer(true);
  const body = [h("pre", { class: "source source-text verbatim", tabindex: 0 }, content), choices.node];
  return dialog({ title: path, body, action: say("Confirm") }, async () => {
    const approve = choices.chosen() === "approve";
    await write("POST", "wiki/submissions/decide", { id, approve });
    toast(approve ? say("Published {path}.", { path }) : say("Rejected {path}.", { path }));
  });
}
