// The list of rooms, and the page for one: its memory's size, its sources, its usage and its budget.

import { ApiError, withQuery } from "../api.js";
import { h } from "../dom.js";
import { badge, page, row, section } from "../layout.js";
import { href, navigate } from "../router.js";
import { filterableList } from "../searchable-list.js";
import { write } from "../store.js";
import { formatDate, say, say_count } from "../strings.js";
import { button, dialog, form, toast } from "../widgets.js";
import { budgetSection } from "./budgets.js";
import { totals } from "./charts.js";

/** @typedef {import("./types.js").Room} Room */

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("./types.js").Tab>}
 */
export async function roomsTab({ read }) {
  /** @type {{rooms: Room[]}} */
  const { rooms } = await read("admin/rooms");
  const { nodes } = await filterableList(
    rooms,
    (each) => [each.name, each.room, ...each.sources].join(" "),
    (each) =>
      row({
        title: each.name ?? each.room,
        note: summaryOf(each),
        aside: badgesOf(each),
        href: href(["admin", "rooms", each.room]),
      }),
  );
  return { content: [nodes] };
}

/**
 * @param {string} key
 * @param {import("../store.js").Read} read
 */
export async function roomPage(key, read) {
  /** @type {[{rooms: Room[]}, import("./types.js").Usage, {sources: import("../types.js").Source[]}]} */
  const [{ rooms }, usage, { sources }] = await Promise.all([
    read("admin/rooms"),
    read("admin/usage", { by: "room" }),
    read("knowledge/sources"),
  ]);
  const room = rooms.find((each) => each.room === key);
  if (!room) throw new ApiError(say("That is no longer there."), 404);
  return page(
    {
      title: room.name ?? key,
      breadcrumbs: [[say("Rooms"), href(["admin", "rooms"])]],
      actions: [button(say("Erase"), () => erase(room))],
    },
    h(
      "div",
      { class: "stack" },
      h("div", { class: "row" }, badgesOf(room)),
      h("p", { class: "note" }, summaryOf(room)),
    ),
    grantsSection(room, sources),
    section(
      say("The last {days} days", { days: 30 }),
      totals(
        usage.rows.filter((each) => each.room === key),
        usage.currency,
      ),
    ),
    await budgetSection(read, "room", key),
  );
}

/** @param {Room} room */
function summaryOf({ room, name, facts, lastSeen }) {
  const parts = [
    name && room,
    say_count("{count} fact", "{count} facts", facts),
    lastSeen && formatDate(lastSeen),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Room} room */
function badgesOf({ sources, hasGuests, keepsHistory }) {
  return [
    ...sources.map((each) => badge(each, "ruling")),
    hasGuests && badge(say("May have guests"), "stale"),
    keepsHistory && badge(say("History is kept")),
  ];
}

/**
 * @param {Room} room
 * @param {import("../types.js").Source[]} sources
 */
function grantsSection({ room, sources: granted }, sources) {
  const boxes = sources.map(({ name }) =>
    h("input", { type: "checkbox", value: name, checked: granted.includes(name) }),
  );
  const save = async () => {
    for (const { value, checked } of boxes.filter((box) => box.checked !== box.defaultChecked))
      await write("PATCH", withQuery("admin/rooms", { room }), { source: value, granted: checked });
    toast(say("Saved."));
  };
  return section(
    say("Granted sources"),
    h(
      "p",
      { class: "muted" },
      say(
        "Everyone in the room, guests too, gets answers from these. A room without guests also has those of the whole team.",
      ),
    ),
    form(
      save,
      ...boxes.map((box) => h("label", { class: "choice" }, box, box.value)),
      h("div", {}, h("button", { class: "button" }, say("Save grants"))),
    ),
  );
}

/** @param {Room} room */
function erase({ room, name }) {
  const title = say("Erase all data of {name}, for good?", { name: name ?? room });
  const body = [
    h("p", {}, say("Erased: its facts, pinned rules, sessions, reminders, conversations and settings.")),
  ];
  return dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    await write("DELETE", withQuery("admin/rooms", { room }));
    navigate(href(["admin", "rooms"]));
  });
}
