// The Usage tab: totals, charts by day, a list by person, room, model or day, and the budgets.

import { h } from "../dom.js";
import { row, rows, section } from "../layout.js";
import { href, navigate } from "../router.js";
import { filterableList } from "../searchable-list.js";
import { formatDay, say } from "../strings.js";
import { field, select } from "../widgets.js";
import { csvButton } from "./audit.js";
import { budgetRow, budgetSection } from "./budgets.js";
import { costOf, dailyChart, shareBar, totals } from "./charts.js";

/** @typedef {import("./types.js").Grouping} Grouping */
/** @typedef {import("./types.js").UsageRow} UsageRow */

const PERIODS = [7, 30, 90, 365];

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("./types.js").Tab>}
 */
export async function usageTab({ query, read }) {
  const [by, days] = [/** @type {Grouping} */ (query.get("by") ?? "person"), query.get("days") ?? "30"];
  /** @type {[import("./types.js").Usage, import("./types.js").Usage, {budgets: import("./types.js").Budget[]}]} */
  const [daily, grouped, { budgets }] = await Promise.all([
    read("admin/usage", { by: "day", days }),
    read("admin/usage", { by, days }),
    read("admin/budgets"),
  ]);
  const period = select(
    Object.fromEntries(PERIODS.map((days) => [days, say("The last {days} days", { days })])),
    days,
  );
  const grouping = select(
    { person: say("Person"), room: say("Room"), model: say("Model"), day: say("Day") },
    by,
  );
  const onchange = () => navigate(href(["admin", "usage"], { by: grouping.value, days: period.value }));
  const most = Math.max(1, ...grouped.rows.map((each) => each.tokens));
  const { nodes } = await filterableList(
    grouped.rows,
    (each) => `${titleOf(each, by)} ${each[by]}`,
    (each) =>
      row({
        title: [titleOf(each, by), shareBar(each.tokens / most)],
        note: [
          say("Turns: {turns} · Tokens: {tokens}", { turns: each.turns, tokens: each.tokens }),
          costOf(each, grouped.currency),
        ]
          .filter(Boolean)
          .join(" · "),
        href: each.person
          ? href(["admin", "people", each.person])
          : each.room
            ? href(["admin", "rooms", each.room])
            : "",
      }),
  );
  const [hasPrices, daysBudgets] = [
    daily.rows.some((each) => each.cost !== null),
    budgets.filter((each) => each.id),
  ];
  return {
    actions: [csvButton("admin/usage", { by, days }, `mercury-usage-by-${by}.csv`)],
    content: [
      h(
        "div",
        { class: "fields", onchange },
        field(say("Period"), period),
        field(say("Listed by"), grouping),
      ),
      totals(daily.rows, daily.currency),
      dailyChart(daily, "tokens"),
      hasPrices
        ? dailyChart(daily, "cost")
        : h("p", { class: "note" }, say("To see costs, ask the operator to set usage.prices.")),
      await budgetSection(read, "instance"),
      daysBudgets.length > 0 && section(say("Budgets of people and rooms"), rows(daysBudgets.map(budgetRow))),
      section(grouping.selectedOptions[0]?.text ?? "", nodes),
    ],
  };
}

/**
 * @param {UsageRow} line
 * @param {Grouping} by
 */
function titleOf(line, by) {
  if (line.day) return formatDay(line.day);
  return line.name ?? line[by] ?? (by === "room" ? say("Outside rooms") : say("Erased people"));
}
