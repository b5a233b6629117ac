// Announces each reminder that arrives, once in this browser, and marks it as read when its conversation is seen.

import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { currentRoute, href, navigate } from "../router.js";
import { Subscription, write } from "../store.js";
import { say } from "../strings.js";
import { unsent } from "../unsent.js";
import { toast } from "../widgets.js";

/** @typedef {{conversationId: string, position: number, content: string, timestamp: string}} Arrival */

const MOST_ANNOUNCED = 3;

/** @type {Arrival[]} */
let unread = [];

/**
 * Resolves to each conversation's latest unread reminder, newest first.
 * @param {import("../store.js").Read} read
 * @returns {Promise<Arrival[]>}
 */
export async function readUnread(read) {
  return (await read("reminders/arrivals", { unread: "true" })).arrivals;
}

export function mayNotify() {
  return globalThis.Notification?.permission === "granted";
}

/** @param {AbortSignal} signal */
export function watchArrivals(signal) {
  const react = () => {
    announceNew();
    markSeen();
  };
  const update = async (/** @type {import("../store.js").Read} */ read) => {
    unread = await readUnread(read);
    react();
  };
  unread = [];
  new Subscription(update).markStale().open(signal);
  document.addEventListener("visibilitychange", react, { signal });
}

/** Marks the conversation that is on show as read. */
export function markSeen() {
  const [name, id = ""] = currentRoute().path;
  const seen = unread.find((each) => each.conversationId === id);
  if (name !== "chat" || !seen || document.hidden) return;
  // After a failure the mark only stays until the conversation is opened again.
  write("POST", withQuery("conversation/read", { id }), { position: seen.position }).catch(() => {});
}

function announceNew() {
  const fresh = unread
    .filter((each) => each.timestamp > (unsent.get("announced") ?? ""))
    .slice(0, MOST_ANNOUNCED);
  if (!fresh[0] || (document.hidden && !mayNotify())) return;
  unsent.set("announced", fresh[0].timestamp);
  toast(
    fresh.map(headlineOf).join(" "),
    h("a", { href: href(["chat", fresh[0].conversationId]) }, say("Open")),
  );
  if (mayNotify() && !document.hasFocus()) fresh.forEach(notify);
}

/** @param {Arrival} arrival */
function notify(arrival) {
  try {
    // The tag joins the notifications of tabs that notice the reminder at the same moment.
    const tag = `${arrival.conversationId}/${arrival.position}`;
    new Notification("Mercury", { body: headlineOf(arrival), tag }).onclick = () => {
      focus();
      navigate(href(["chat", arrival.conversationId]));
    };
  } catch {
    // Browsers on Android let only a service worker notify. The unread mark remains.
  }
}

/** @param {Arrival} arrival */
function headlineOf({ content }) {
  return content.split("\n")[0]?.replace(/\\(.)/g, "$1") ?? "";
}
