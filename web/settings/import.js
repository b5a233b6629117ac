// The dialogs that import exports from Mercury, ChatGPT or Claude, with their progress and their report.

import { postFile, readEvents } from "../api.js";
import { h } from "../dom.js";
import { row, rows } from "../layout.js";
import { refreshAllTabs } from "../store.js";
import { formatNumber, say } from "../strings.js";
import { dialog, field } from "../widgets.js";

/**
 * @typedef {object} Report
 * @property {number} added
 * @property {number} known
 * @property {number} skipped
 * @property {{line: number, reason: string}[]} problems
 * @property {number} [conversations] This and `leftOut` come only for an export from ChatGPT or Claude.
 * @property {{label: string, count: number}[]} [leftOut]
 */
/** @typedef {(stage: string, done: number, total: number) => void} ShowProgress */

export async function importFiles() {
  const input = h("input", {
    type: "file",
    required: true,
    multiple: true,
    accept: ".zip,.jsonl,.json,.txt",
  });
  const status = h("p", { class: "note", role: "status" });
  const bar = h("progress", { "aria-label": say("Importing…") });
  const progress = h("div", { class: "stack" });
  const body = [
    h(
      "p",
      {},
      say("Its facts and conversations are added to yours. What you have already is not added twice."),
    ),
    h("p", {}, say("Anything in it that you have erased since comes back.")),
    field(say("A file from Export, or the zip from ChatGPT or Claude"), input),
    progress,
  ];
  /** @type {ShowProgress} */
  const showProgress = (stage, done, total) => {
    if (status.textContent !== stage) status.textContent = stage;
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  };
  const closing = new AbortController();
  const upload = async () => {
    /** @type {[string, Report][]} */
    const reports = [];
    progress.replaceChildren(status, bar);
    try {
      for (const file of input.files ?? [])
        reports.push([file.name, await importFile(file, showProgress, closing.signal)]);
    } finally {
      progress.replaceChildren();
      refreshAllTabs();
    }
    if (!reports.some(([, { added, known, leftOut }]) => added || known || leftOut?.length)) {
      const reason = reports[0]?.[1].problems[0]?.reason;
      throw new Error([say("Nothing in that file could be imported."), reason].join(" "));
    }
    const body = reports.flatMap(([name, report]) => [
      reports.length > 1 && h("h3", {}, name),
      ...describe(report),
    ]);
    dialog({ title: say("The import has finished"), body, action: say("Close"), cancel: false });
  };
  await dialog({ title: say("Bring in an export"), body, action: say("Import") }, upload);
  closing.abort();
}

/**
 * @param {File} file
 * @param {ShowProgress} showProgress
 * @param {AbortSignal} signal
 * @returns {Promise<Report>}
 */
async function importFile(file, showProgress, signal) {
  const onSent = (/** @type {number} */ sent) =>
    showProgress(say("Sending {name}…", { name: file.name }), sent, file.size);
  onSent(0);
  const response = await postFile("import?progress=true", file, onSent, signal);
  /** @type {any} */
  let event;
  try {
    for await (event of readEvents(response)) showProgress(say("Importing…"), event.done, event.total);
  } catch {
    throw new Error(say("The import was cut off. Import the same file again to finish it."));
  }
  if (event.type === "error") throw new Error(event.message);
  return event;
}

/** @param {Report} report */
function describe({ added, known, skipped, problems, conversations = 0, leftOut }) {
  const reasons = problems.map(({ line, reason }) => {
    const note = leftOut ? say("Conversation {number}", { number: line }) : say("Line {line}", { line });
    return row({ title: reason, note });
  });
  const summary = leftOut
    ? say("New conversations: {conversations}. New messages: {added}. Messages already there: {known}.", {
        conversations,
        added,
        known,
      })
    : say("Added: {added}. Already there: {known}. Skipped: {skipped}.", { added, known, skipped });
  const kinds = (leftOut ?? []).map(({ label, count }) => row({ title: label, aside: formatNumber(count) }));
  return [
    h("p", {}, summary),
    ...(kinds.length ? [h("p", {}, say("Not imported:")), rows(kinds)] : []),
    reasons.length > 0 && rows(reasons),
  ];
}
