// The page that lists, adds and cancels reminders.

import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { badge, page, row, rows } from "../layout.js";
import { reloadRoute } from "../router.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { keepDraft } from "../unsent.js";
import { button, dialog, field, iconButton, select, toast } from "../widgets.js";

/** @typedef {{id: number, text: string, prompt: boolean, channel: string, when: string}} Reminder */

/** @param {import("../types.js").PageRequest} request */
export async function remindersPage({ read }) {
  /** @type {{reminders: Reminder[], places: string[], timeZone: string}} */
  const { reminders, places, timeZone } = await read("reminders");
  const actions = [button([icon("plus"), say("New reminder")], () => addReminder(places, timeZone))];
  return page(
    { title: say("Reminders"), actions },
    notificationOffer(),
    rows(reminders.map(reminderRow), say("No reminders are set.")),
  );
}

function notificationOffer() {
  if (globalThis.Notification?.permission !== "default") return false;
  const ask = () => Notification.requestPermission().then(reloadRoute);
  const text = h(
    "p",
    { class: "muted" },
    say("This browser can notify you of a reminder while Mercury is open in a tab."),
  );
  return h("div", { class: "row apart" }, text, button(say("Turn on notifications"), ask));
}

/** @param {Reminder} reminder */
function reminderRow({ id, text, prompt, channel, when }) {
  const body = [h("p", { class: "verbatim" }, text), h("p", { class: "note" }, when)];
  const content = {
    title: say("Cancel this reminder?"),
    body,
    action: say("Cancel it"),
    cancel: say("Keep it"),
  };
  const cancel = () =>
    dialog({ ...content, isDangerous: true }, async () =>
      toast((await write("DELETE", withQuery("reminders", { id }))).notices.join(" ")),
    );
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
  const text = h("textarea", { rows: 2, required: true, maxlength: 1000, dir: "auto" });
  const dropDraft = keepDraft(text, "reminder");
  const [day, time] = [
    h("input", { type: "date", required: true }),
    h("input", { type: "time", required: true }),
  ];
  day.value = new Date().toLocaleDateString("sv", { timeZone: zone });
  const repeat = select({
    once: say("once"),
    daily: say("every day"),
    weekdays: say("every weekday"),
    weekly: say("every week"),
    monthly: say("every month"),
  });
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
    const startsOn = repeat.value === "once" ? undefined : day.value;
    toast((await write("POST", "reminders", { ...fields, startsOn })).notices.join(" "));
    dropDraft();
  };
  await dialog({ title: say("New reminder"), body, action: say("Save") }, save);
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
