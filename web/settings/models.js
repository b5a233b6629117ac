// The settings sections for the console and advisor models, and for token usage.

import { get } from "../api.js";
import { runCommand } from "../commands.js";
import { h, setChildren } from "../dom.js";
import { row, rows, section } from "../layout.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { errorMessage, field, form, select, toast } from "../widgets.js";

/** @typedef {{name: string, efforts: string[], reason: string | null}} ModelInfo */
/** @typedef {{model: string | null, effort: string | null, locked: boolean}} SideModel */

const INTERVALS = [2, 5, 10, 20, 30, 45, 60];

/**
 * The form loads in the background, because listing models is slow when a provider is down.
 * @param {{advisor: boolean, advisorInterval: number}} settings
 */
export function modelsSection(settings) {
  const body = h("div");
  Promise.all([get("models"), get("seats")]).then(
    ([{ models }, sideModels]) => setChildren(body, modelsForm(models, sideModels, settings)),
    (error) => setChildren(body, h("p", { class: "problem" }, errorMessage(error))),
  );
  return section(say("Console and advisor"), body);
}

/**
 * @param {ModelInfo[]} models
 * @param {{console: SideModel, advisor: SideModel}} current
 * @param {{advisor: boolean, advisorInterval: number}} settings
 */
function modelsForm(models, current, settings) {
  const roles = [
    roleFields("console", say("The console's model"), say("The console's effort"), current.console, models),
    roleFields("advisor", say("The advisor's model"), say("The advisor's effort"), current.advisor, models),
  ];
  const allowed = h("input", { type: "checkbox", checked: settings.advisor });
  const interval = select(
    Object.fromEntries(INTERVALS.map((each) => [each, String(each)])),
    String(settings.advisorInterval),
  );
  const save = async () => {
    for (const role of roles) await role.save();
    // Only changed values are sent, so that a change made elsewhere is not undone.
    const values = { advisor: allowed.checked, advisorInterval: Number(interval.value) };
    const changed = Object.entries(values).filter(([name, value]) => value !== Reflect.get(settings, name));
    await write("PATCH", "memory/settings", Object.fromEntries(changed));
    toast(say("Saved."));
  };
  return form(
    save,
    h(
      "div",
      { class: "fields" },
      ...roles.map((role) => role.fields),
      field(say("Minutes between the advisor's notes"), interval),
    ),
    h("label", { class: "choice" }, allowed, say("Allow the advisor in conversations where I turn it on")),
    h("div", {}, h("button", { class: "button" }, say("Save model settings"))),
  );
}

/**
 * @param {string} role
 * @param {string} modelLabel
 * @param {string} effortLabel
 * @param {SideModel} current
 * @param {ModelInfo[]} models
 */
function roleFields(role, modelLabel, effortLabel, current, models) {
  const usable = models.filter((each) => !each.reason).map(({ name }) => [name, name]);
  const model = select({ none: say("no model"), ...Object.fromEntries(usable) }, current.model ?? "none");
  const unusable = models.filter((each) => each.reason && each.name !== current.model);
  model.append(...unusable.map(({ name, reason }) => h("option", { disabled: true }, `${name} (${reason})`)));
  const effort = select({}, current.effort ?? "default");
  const updateEfforts = () => {
    const levels = models.find((each) => each.name === model.value)?.efforts ?? [];
    const chosen = levels.includes(effort.value) ? effort.value : "default";
    const labels = {
      default: say("default effort"),
      ...Object.fromEntries(levels.map((each) => [each, each])),
    };
    setChildren(effort, [...select(labels, chosen).options]).value = chosen;
    effort.disabled = !levels.length;
  };
  model.disabled = current.locked;
  model.addEventListener("change", updateEfforts);
  updateEfforts();
  const choice = () => `${model.value} ${effort.value}`;
  let saved = choice();
  const save = async () => {
    if (choice() === saved) return;
    const { answer } = await runCommand(`/submodels ${role} ${choice()}`);
    if (!answer.startsWith(say("Saved."))) throw new Error(answer);
    saved = choice();
  };
  return { fields: [field(modelLabel, model), field(effortLabel, effort)], save };
}

/**
 * @typedef {{model: string, label: string, calls: number, inputTokens: number, outputTokens: number}} UsageRow
 * @param {{today: UsageRow[], month: UsageRow[], budget: number | null}} usage
 */
export function usageSection({ today, month, budget }) {
  const spent = today.reduce((sum, line) => sum + line.inputTokens + line.outputTokens, 0);
  const total =
    budget === null
      ? say("Tokens used today: {spent}.", { spent })
      : say("Tokens used today: {spent} of {budget}.", { spent, budget });
  const lines = month.map(({ model, label, calls, inputTokens: read, outputTokens: written }) =>
    row({
      title: `${model} · ${label}`,
      note: say("{read} read, {written} written, calls: {calls}", { read, written, calls }),
    }),
  );
  return section(
    say("Usage"),
    h("p", { class: "muted" }, total, " ", say("In the last {days} days:", { days: 30 })),
    rows(lines),
  );
}
