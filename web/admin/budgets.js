// Shows how much of a budget is spent, and sets it.

import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { row, section } from "../layout.js";
import { href } from "../router.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { field, form, toast } from "../widgets.js";

/** @typedef {import("./types.js").Budget} Budget */

const WARNING_SHARE = 0.8;

/**
 * @param {import("../store.js").Read} read
 * @param {Budget["kind"]} kind
 * @param {string} [id]
 */
export async function budgetSection(read, kind, id = "") {
  /** @type {{budgets: Budget[], defaultDailyTokens: number | null}} */
  const { budgets, defaultDailyTokens } = await read("admin/budgets");
  const budget = budgets.find((each) => each.kind === kind && (each.id ?? "") === id);
  const placeholder =
    kind === "person" && defaultDailyTokens !== null
      ? say("The default: {tokens}", { tokens: defaultDailyTokens })
      : say("No limit");
  const input = h("input", { inputmode: "numeric", placeholder, value: budget?.tokens });
  /** @type {Record<string, string>} */
  const whose = kind === "instance" ? {} : { [kind === "room" ? "room" : "account"]: id };
  const save = async () => {
    await write("PATCH", withQuery("admin/budgets", whose), { tokens: tokensIn(input.value.trim()) });
    toast(say("Saved."));
  };
  const label = kind === "instance" ? say("Tokens a month, for everyone together") : say("Tokens a day");
  return section(
    say("Budget"),
    budget && h("p", { class: "row" }, meterOf(budget), spentOf(budget)),
    form(save, field(label, input), h("div", {}, h("button", { class: "button" }, say("Save the budget")))),
  );
}

/** @param {Budget} budget */
export function budgetRow(budget) {
  const { kind, id, name } = budget;
  const path = { instance: "usage", person: "people", room: "rooms" }[kind];
  return row({
    title: name ?? id ?? say("Everyone"),
    note: spentOf(budget),
    aside: meterOf(budget),
    href: href(["admin", path, id ?? ""]),
  });
}

/** @param {Budget} budget */
export function isNearlySpent({ spent, tokens }) {
  return spent >= WARNING_SHARE * tokens;
}

/**
 * Digits may be grouped in threes, as any language does it.
 * @param {string} typed
 */
function tokensIn(typed) {
  if (!typed) return null;
  if (!/^(\d+|\d{1,3}([.,'’\s]\d{3})+)$/.test(typed))
    throw new Error(say("A budget is a whole number of tokens, 0 or more."));
  return Number(typed.replace(/\D/g, ""));
}

/** @param {Budget} budget */
function spentOf({ kind, spent, tokens }) {
  return kind === "instance"
    ? say("Tokens used this month: {spent} of {budget}.", { spent, budget: tokens })
    : say("Tokens used today: {spent} of {budget}.", { spent, budget: tokens });
}

/** @param {Budget} budget */
function meterOf({ spent, tokens }) {
  return h("meter", { value: spent, max: tokens, high: WARNING_SHARE * tokens, "aria-hidden": "true" });
}
