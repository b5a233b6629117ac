// The page for one fact, with its sources, usage counts and actions.

import { get, requestJson, withQuery } from "../api.js";
import { confirmAndErase } from "../commands.js";
import { h, isShortcut } from "../dom.js";
import { badge, page, row, rows, section } from "../layout.js";
import { href, navigate, recordHref, reloadRoute } from "../router.js";
import { clearErasedData } from "../state.js";
import { formatDate, formatDateTime, formatNumber, say } from "../strings.js";
import { announce, button, toast } from "../widgets.js";
import { correctFact } from "./fact-dialogs.js";

/** @typedef {import("../types.js").MemoryRecord} MemoryRecord */

const RECORD_ID = /\b((?:seq|pending|ledger):\d+|doc:\S+)/;

/**
 * @param {MemoryRecord} fact
 * @param {[string, string][]} breadcrumbs
 * @param {URLSearchParams} query
 * @returns {Promise<import("../types.js").Page>}
 */
export async function factPage(fact, breadcrumbs, query) {
  const actions = actionsFor(fact, breadcrumbs, Object.fromEntries(query));
  const reasons = await matchReasons(fact, query.get("q"));
  const view = page(
    { title: fact.id, breadcrumbs },
    h(
      "div",
      { class: "stack" },
      h("p", { class: "statement verbatim" }, fact.text),
      h("div", { class: "row" }, badges(fact)),
    ),
    h("div", { class: "row" }, actions),
    reasons.length > 0 &&
      section(
        say("Why it matched"),
        h(
          "div",
          { class: "row" },
          reasons.map((each) => badge(each)),
        ),
      ),
    section(say("Where it came from"), fact.sourceWords.map(quotation), footnotes(fact.footnotes)),
    section(say("How the model has used it"), usageTiles(fact.counts)),
    fact.earlier.length > 0 &&
      section(
        say("Earlier wordings"),
        rows(
          fact.earlier.map(({ id, text, timestamp }) =>
            row({ title: text, note: `${id} · ${formatDate(timestamp)}`, href: recordHref(id) }),
          ),
        ),
      ),
  );
  return {
    ...view,
    onKey(event) {
      const action = isShortcut(event) && actions.find((each) => each.ariaKeyShortcuts === event.key);
      if (!action) return;
      event.preventDefault();
      action.focus();
      action.click();
    },
  };
}

/**
 * @param {MemoryRecord} fact
 * @param {[string, string][]} breadcrumbs
 * @param {Record<string, string>} query
 */
function actionsFor(fact, breadcrumbs, query) {
  const change = async (/** @type {string} */ method, /** @type {object | undefined} */ body = undefined) => {
    toast((await requestJson(method, withQuery("memory/facts", { id: fact.id }), body)).notices.join(" "));
    reloadRoute();
  };
  const shortcutButton = (
    /** @type {string} */ key,
    /** @type {string} */ label,
    /** @type {() => unknown} */ action,
  ) =>
    button([h("span", {}, label), h("kbd", { "aria-hidden": "true" }, key)], action, {
      "aria-keyshortcuts": key,
    });

  const setConfirming = (/** @type {boolean} */ isConfirming) => {
    const label = isConfirming ? say("Press again to retire it") : say("Retire");
    retire.classList.toggle("danger", isConfirming);
    retire.firstChild?.replaceWith(h("span", {}, label));
    if (isConfirming) announce(label);
  };
  const retire = shortcutButton("x", say("Retire"), () =>
    retire.classList.contains("danger") ? change("DELETE") : setConfirming(true),
  );
  retire.addEventListener("blur", () => setConfirming(false));

  const eraseFact = async () => {
    if (!(await confirmAndErase(fact.id))) return;
    clearErasedData();
    toast(say("Erased."));
    navigate(breadcrumbs.at(-1)?.[1] ?? href(["memory"]));
  };
  const eraseButton = button(say("Erase"), eraseFact, { class: "button quiet warns" });
  const restore = async () => {
    toast((await requestJson("POST", withQuery("memory/facts/restore", { id: fact.id }), {})).notices.join(" "));
    reloadRoute();
  };
  if (fact.state === "retracted") return [shortcutButton("r", say("Restore"), restore), eraseButton];
  if (!isCurrent(fact)) return [eraseButton];
  return [
    shortcutButton("c", say("Correct"), () => correctFact(fact, (id) => navigate(recordHref(id, query)))),
    fact.pinned
      ? shortcutButton("u", say("Unpin"), () => change("PATCH", { pinned: false }))
      : shortcutButton("p", say("Pin"), () => change("PATCH", { pinned: true })),
    retire,
    eraseButton,
  ];
}

/** @param {MemoryRecord} fact */
function badges(fact) {
  if (!isCurrent(fact)) return [badge(fact.state === "retracted" ? say("Retired") : say("In the history"))];
  return [
    fact.pinned && badge(say("Pinned"), "ruling"),
    fact.staleSince && badge(say("Gone stale"), "stale"),
    fact.state === "archived" && badge(say("In the archive")),
  ];
}

/**
 * @param {MemoryRecord} fact
 * @param {string | null} q
 */
async function matchReasons({ id }, q) {
  /** @type {{pointers: {id: string, reasons: string[]}[]}} */
  const { pointers } = q ? await get("memory/search", { q, limit: 20 }) : { pointers: [] };
  /** @type {Record<string, string>} */
  const labels = {
    exact: say("It holds your exact words"),
    words: say("It shares words with your search"),
    meaning: say("It is close in meaning"),
    usage: say("The model has cited it before"),
  };
  return (pointers.find((each) => each.id === id)?.reasons ?? []).map((reason) => labels[reason] ?? reason);
}

/** @param {import("../types.js").MessageHit} message */
function quotation({ content, channel, conversationId, position, timestamp }) {
  const place =
    channel === "http"
      ? h(
          "a",
          { href: href(["chat", conversationId], { at: String(position) }) },
          say("Open the conversation"),
        )
      : h("span", { class: "channel" }, channel);
  const caption = h("figcaption", { class: "note" }, formatDateTime(timestamp), " · ", place);
  return h("figure", { class: "source" }, h("blockquote", { class: "verbatim" }, content), caption);
}

/** @param {import("../types.js").UsageCounts} usage */
function usageTiles({ offered, opened, cited }) {
  const tile = (/** @type {string} */ name, /** @type {number} */ count) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, formatNumber(count)));
  return h(
    "dl",
    { class: "tiles" },
    tile(say("Offered"), offered),
    tile(say("Opened"), opened),
    tile(say("Cited"), cited),
  );
}

/** @param {MemoryRecord} fact */
export function isCurrent(fact) {
  return ["live", "pending", "archived"].includes(fact.state);
}

/**
 * Renders a list of notes, in which each record id links to that record's page.
 * @param {string[]} notes
 */
export function footnotes(notes) {
  const linked = (/** @type {string} */ note) =>
    note.split(RECORD_ID).map((part, index) => (index % 2 ? h("a", { href: recordHref(part) }, part) : part));
  return h(
    "ul",
    { class: "footnotes" },
    notes.map((note) => h("li", {}, linked(note))),
  );
}
