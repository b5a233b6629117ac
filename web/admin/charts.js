// Draws usage: totals as tiles, days as columns, and shares as bars.

import { h, svg } from "../dom.js";
import { formatDay, formatMoney, formatNumber, say } from "../strings.js";

/** @typedef {import("./types.js").UsageRow} UsageRow */

const DAY_MS = 86_400_000;

/**
 * @param {UsageRow[]} rows
 * @param {string} currency
 */
export function totals(rows, currency) {
  const sum = (/** @type {"turns" | "tokens" | "cost" | "unpricedTokens"} */ name) =>
    rows.reduce((total, each) => total + (each[name] ?? 0), 0);
  const cost = rows.some((each) => each.cost !== null) ? sum("cost") : null;
  const tiles = [
    [say("Turns"), formatNumber(sum("turns"))],
    [say("Tokens"), formatNumber(sum("tokens"))],
    [say("Cost"), costOf({ cost, unpricedTokens: sum("unpricedTokens") }, currency)],
  ];
  return h(
    "dl",
    { class: "tiles totals" },
    tiles.map(([label, value]) => value && h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/**
 * Returns "" if no model has a price, and a lower bound if only some have.
 * @param {{cost: number | null, unpricedTokens: number}} counts
 * @param {string} currency
 */
export function costOf({ cost, unpricedTokens }, currency) {
  return cost === null ? "" : `${unpricedTokens ? "≥ " : ""}${formatMoney(cost, currency)}`;
}

/**
 * @param {import("./types.js").Usage} usage By day.
 * @param {"tokens" | "cost"} measure
 */
export function dailyChart({ rows, since, until, currency }, measure) {
  const format = (/** @type {number} */ value) =>
    measure === "cost" ? formatMoney(value, currency) : formatNumber(value);
  const position = (/** @type {string} */ day) => (Date.parse(day) - Date.parse(since)) / DAY_MS;
  const most = Math.max(0, ...rows.map((each) => each[measure] ?? 0));
  const columns = rows.map((each) => {
    const [day, value] = [each.day ?? "", each[measure] ?? 0];
    const height = most && (100 * value) / most;
    const title = svg("title", {}, `${formatDay(day)}: ${format(value)}`);
    return svg("rect", { x: position(day) + 0.1, y: 100 - height, width: 0.8, height }, title);
  });
  const label = measure === "cost" ? say("Cost per day") : say("Tokens per day");
  const size = { viewBox: `0 0 ${position(until) + 1} 100`, preserveAspectRatio: "none" };
  return h(
    "figure",
    { class: "daily-chart" },
    h("figcaption", {}, h("b", {}, label), say("Highest: {value}", { value: format(most) })),
    svg("svg", { ...size, role: "img", "aria-label": label }, columns),
    h("div", {}, h("span", {}, formatDay(since)), h("span", {}, formatDay(until))),
  );
}

/** @param {number} share From 0 to 1. */
export function shareBar(share) {
  return svg(
    "svg",
    { class: "share", "aria-hidden": "true" },
    svg("rect", { width: `${100 * share}%`, height: "100%", rx: 2 }),
  );
}
