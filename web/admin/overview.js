// The first tab: the last month's totals, the notes that wait for review, and the health of each part.

import { submissionRows } from "../knowledge/review.js";
import { stateBadges } from "../knowledge/source.js";
import { badge, row, rows, section } from "../layout.js";
import { href } from "../router.js";
import { say, say_count } from "../strings.js";
import { budgetRow, isNearlySpent } from "./budgets.js";
import { totals } from "./charts.js";

/**
 * @typedef {object} Health
 * @property {{name: string, reachable: boolean}} model
 * @property {boolean | null} vectorIndexReachable
 * @property {{name: string, connected: boolean}[]} channels
 * @property {import("../types.js").Source[]} sources
 * @property {{name: string, state: string, tools: number, reason?: string}[]} mcpServers
 */

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("./types.js").Tab>}
 */
export async function overviewTab({ read }) {
  /** @type {[Health, import("./types.js").Usage, {submissions: any[]}, {budgets: import("./types.js").Budget[]}]} */
  const [health, usage, { submissions }, { budgets }] = await Promise.all([
    read("admin/health"),
    read("admin/usage", { by: "model" }),
    read("wiki/submissions"),
    read("admin/budgets"),
  ]);
  const { model, vectorIndexReachable, channels, sources, mcpServers } = health;
  const services = [
    row({ title: say("The model"), note: model.name, aside: connection(model.reachable) }),
    ...(vectorIndexReachable === null
      ? []
      : [row({ title: say("Search by meaning"), aside: connection(vectorIndexReachable) })]),
    ...channels.map(({ name, connected }) =>
      row({ title: name.charAt(0).toUpperCase() + name.slice(1), aside: connection(connected) }),
    ),
  ];
  const nearlySpent = budgets.filter(isNearlySpent).map(budgetRow);
  return {
    content: [
      nearlySpent.length > 0 && section(say("Budgets that are running out"), rows(nearlySpent)),
      section(say("The last {days} days", { days: 30 }), totals(usage.rows, usage.currency)),
      section(say("Waiting for review"), rows(submissionRows(submissions, true), say("No note is waiting."))),
      section(say("Model and channels"), rows(services)),
      section(say("Sources"), rows(sources.map(sourceRow))),
      mcpServers.length > 0 && section(say("MCP servers"), rows(mcpServers.map(serverRow))),
    ],
  };
}

/** @param {boolean} isUp */
function connection(isUp) {
  return isUp ? badge(say("Connected"), "ruling") : badge(say("Cannot be reached"), "stale");
}

/** @param {import("../types.js").Source} source */
function sourceRow(source) {
  return row({
    title: source.name,
    note: source.problem ?? say_count("{count} document", "{count} documents", source.documents),
    aside: [source.state === "ready" && badge(source.stateLabel, "ruling"), ...stateBadges(source)],
    href: href(["knowledge", "source", source.name]),
  });
}

/** @param {Health["mcpServers"][number]} server */
function serverRow({ name, state, tools, reason }) {
  const label = { connecting: say("Connecting"), personal: say("Each person signs in") }[state];
  return row({
    title: name,
    note: reason || (tools ? say_count("{count} tool", "{count} tools", tools) : ""),
    aside: label ? badge(label) : connection(state === "connected"),
  });
}
