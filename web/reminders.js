// The page that lists, adds and cancels reminders, and the polling for reminders that are due.

import { get, requestJson, withQuery } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { badge, page, row, rows } from "./layout.js";
import { currentRoute, reloadRoute } from "./router.js";
import { appEvents, tabStorage } from "./state.js";
import { say } from "./strings.js";
import { button, dialog, field, iconButton, select, toast } from "./widgets.js";

const POLL_MS = 10_000;

/**
 * @typedef {{id: number, text: string, prompt: boolean, channel: string, when: string}} Reminder
 * @typedef {object} DueReminder
 * @property {string} conversationId
 * @property {number} position
 * @property {number} lastPosition
 * @property {string} content
 * @property {string} timestamp
 */

/** @returns {Promise<import("./types.js").Page>} */
export async function remindersPage() {
  /** @type {{reminders: Reminder[], places: string[], timeZone: string}} */
  const { reminders, places, timeZone } = await get("reminders");
  const actions = [button([icon("plus"), say("New reminder")], () => addReminder(places, timeZone))];
  return page(
    { title: say("Reminders"), actions },
    rows(reminders.map(reminderRow), say("No reminders are set.")),
  );
}

/**
 * Fires `arrived` with each conversation's latest delivered reminder, until `signal` is aborted.
 * @param {AbortSignal} signal
 */
export function pollDueReminders(signal) {
  const poll = () => document.hidden || checkDueReminders().catch(() => {}); // The next poll retries.
  const timer = setInterval(poll, POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", poll, { signal });
}

async function checkDueReminders() {
  /** @type {{arrivals: DueReminder[]}} */
  const { arrivals } = await get("reminders/arrivals");
  for (const detail of new Map([...arrivals].reverse().map((each) => [each.conversationId, each])).values())
    appEvents.dispatchEvent(new CustomEvent("arrived", { detail }));
  const unseen = arrivals.filter((each) => each.timestamp > (tabStorage.get("arrived") ?? ""));
  if (!unseen[0]) return;
  tabStorage.set("arrived", unseen[0].timestamp);
  const headlines = unseen.slice(0, 3).map((each) => each.content.split("\n")[0]?.replace(/\\(.)/g, "$1"));
  toast(headlines.join(" "));
  appEvents.dispatchEvent(new Event("conversations"));
  if (currentRoute().path[0] === "reminders" && !document.querySelector("dialog")) reloadRoute();
}

/** @param {Reminder} reminder */
function reminderRow({ id, text, prompt, channel, when }) {
  const cancel = async () => {
    toast((await requestJson("DELETE", withQuery("reminders", { id }))).notices.join(" "));
    reloadRoute();
  };
  return row({
    title: text,
    note: when,
    aside: [
      prompt && badge(say("Scheduled prompt")),
      channel !== "http" && badge(channel),
      iconButton("trash", say("Cancel: {text}", { text }), cancel),
    ],
  });
}

/**
 * @param {string[]} places
 * @param {string} zone
 */
async function addReminder(places, zone) {
  const text = h("textarea", { rows: 2, required: true, maxlength: 1000 });
  const [day, time] = [h("input", { type: "date" }), h("input", { type: "time", required: true })];
  day.value = new Date().toLocaleDateString("sv", { timeZone: zone });
  const repeat = select({
    once: say("once"),
    daily: say("every day"),
    weekdays: say("every weekday"),
    weekly: say("every week"),
    monthly: say("every month"),
  });
  const updateDayField = () => {
    day.disabled = ["daily", "weekdays"].includes(repeat.value);
    day.required = !day.disabled;
  };
  repeat.addEventListener("change", updateDayField);
  updateDayField();
  const kind = select({ reminder: say("Remind me of it"), prompt: say("Act on it, and report") });
  const to = select(Object.fromEntries(places.map((each) => [each, each === "web" ? "Web" : each])));
  const body = [
    field(say("What about"), text),
    h(
      "div",
      { class: "fields" },
      field(say("Day"), day),
      field(say("Time ({zone})", { zone }), time),
      field(say("Repeats"), repeat),
      field(say("When it is due"), kind),
      places.length > 1 && field(say("Arrives on"), to),
    ),
  ];
  const save = async () => {
    const when = `${scheduleDays(repeat.value, day.value)} ${time.value}`;
    const fields = { when, text: text.value, prompt: kind.value === "prompt", to: to.value };
    toast((await requestJson("POST", "reminders", fields)).notices.join(" "));
  };
  if (await dialog({ title: say("New reminder"), body, action: say("Save") }, save)) reloadRoute();
}

/**
 * Returns the schedule's days in English, which is the format that the server parses.
 * @param {string} repeat
 * @param {string} day
 */
function scheduleDays(repeat, day) {
  const weekday = new Date(day).toLocaleDateString("en", { weekday: "long", timeZone: "UTC" });
  return { once: day, weekly: `every ${weekday}`, monthly: `monthly ${day.slice(-2)}` }[repeat] ?? repeat;
}
