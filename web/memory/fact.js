// The page for one fact, with its sources, usage counts and actions.

import { get, withQuery } from "../api.js";
import { confirmAndErase } from "../commands.js";
import { h, isShortcut } from "../dom.js";
import { badge, page, row, rows, section } from "../layout.js";
import { href, navigate, recordHref } from "../router.js";
import { refreshAllTabs, write } from "../store.js";
import { formatDate, formatDateTime, formatNumber, say } from "../strings.js";
import { unsent } from "../unsent.js";
import { announce, button, dialog, toast } from "../widgets.js";
import { pageTitle } from "../wiki/note-dialogs.js";
import { correctFact, correctionKey } from "./fact-dialogs.js";

/** @typedef {import("../types.js").MemoryRecord} MemoryRecord */

const MENTION_CHARS = 200;
const RECORD_ID = /\b((?:seq|pending|ledger|team):\d+|doc:\S+)/;

/**
 * @param {MemoryRecord} fact
 * @param {[string, string][]} breadcrumbs
 * @param {URLSearchParams} query
 * @returns {Promise<import("../types.js").Page>}
 */
export async function factPage(fact, breadcrumbs, query) {
  const actions = actionsFor(fact, breadcrumbs, Object.fromEntries(query));
  const [reasons, mentions] = await Promise.all([
    matchReasons(fact, query),
    fact.state === "retracted" && remainingMentions(fact),
  ]);
  const view = page(
    { title: fact.pinned ? say("Pinned rule") : say("Fact"), breadcrumbs },
    h(
      "div",
      { class: "stack" },
      h("p", { class: "statement verbatim" }, fact.text),
      h("div", { class: "row" }, badges(fact), h("span", { class: "note" }, fact.id)),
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
    mentions,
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
  const address = withQuery("memory/facts", { id: fact.id });
  const report = (
    /** @type {{notices: string[]}} */ { notices },
    /** @type {HTMLElement=} */ action = undefined,
  ) => toast(notices.join(" "), action);
  const setPinned = async (/** @type {boolean} */ pinned) =>
    report(await write("PATCH", address, { pinned }));
  const restore = async () =>
    report(await write("POST", withQuery("memory/facts/restore", { id: fact.id }), {}));
  const retireFact = async () => report(await write("DELETE", address), button(say("Undo"), restore));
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
    announce(isConfirming ? label : "");
  };
  const retire = shortcutButton("x", say("Retire"), () =>
    retire.classList.contains("danger") ? retireFact() : setConfirming(true),
  );
  retire.addEventListener("blur", () => setConfirming(false));

  const eraseFact = async () => {
    const mentions = await remainingMentions(fact);
    if (!(await confirmAndErase(fact.id, mentions))) return;
    unsent.set(correctionKey(fact.id), null);
    navigate(breadcrumbs.at(-1)?.[1] ?? href(["memory"]));
    setTimeout(refreshAllTabs);
    if (mentions)
      await dialog({ title: say("Erased."), body: [mentions], action: say("Close"), cancel: false });
    else toast(say("Erased."));
  };
  const eraseButton = button(say("Erase"), eraseFact, { class: "button quiet warns" });
  if (fact.state === "retracted") return [shortcutButton("r", say("Restore"), restore), eraseButton];
  if (!isCurrent(fact)) return [eraseButton];
  const pin = fact.pinned
    ? shortcutButton("u", say("Unpin"), () => setPinned(false))
    : shortcutButton("p", say("Pin"), () => setPinned(true));
  return [
    shortcutButton("c", say("Correct"), () => correctFact(fact, (id) => navigate(recordHref(id, query)))),
    ...(fact.id.startsWith("team:") ? [] : [pin]),
    retire,
    eraseButton,
  ];
}

/**
 * Links to the texts that share the fact's words, and that erasing it leaves.
 * @param {MemoryRecord} fact
 */
async function remainingMentions({ id }) {
  /** @type {{messages: import("../types.js").MessageHit[], sessions: {id: string, timestamp: string}[], pages: string[]}} */
  const { messages, sessions, pages } = await get("memory/mentions", { id });
  const items = [
    ...messages.map(({ content, channel, conversationId, position, timestamp }) =>
      row({
        title: content.slice(0, MENTION_CHARS),
        note: [formatDateTime(timestamp), channel !== "http" && channel].filter(Boolean).join(" · "),
        href: channel === "http" ? href(["chat", conversationId], { at: String(position) }) : undefined,
      }),
    ),
    ...sessions.map(({ id, timestamp }) =>
      row({ title: say("Session"), note: formatDateTime(timestamp), href: recordHref(id) }),
    ),
    ...pages.map((path) => row({ title: pageTitle(path), note: say("Wiki"), href: href(["wiki", path]) })),
  ];
  return items.length > 0 && section(say("Where its words still appear"), rows(items));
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
 * @param {URLSearchParams} query
 */
async function matchReasons({ id }, query) {
  const [q, limit] = [query.get("q"), Number(query.get("shown")) || 20];
  /** @type {{pointers: {id: string, reasons: string[]}[]}} */
  const { pointers } = q ? await get("memory/search", { q, limit, all: "true" }) : { pointers: [] };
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
