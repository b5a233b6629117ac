// The audit log, newest first, and the button that saves a table as CSV.

import { get, request, withQuery } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { row, rows } from "../layout.js";
import { href, navigate } from "../router.js";
import { formatDateTime, say } from "../strings.js";
import { button, field, saveFile, select } from "../widgets.js";

/** @typedef {import("./types.js").AuditEntry} AuditEntry */

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("./types.js").Tab>}
 */
export async function auditTab({ query, read }) {
  const filter = { account: query.get("account") ?? "", action: query.get("action") ?? "" };
  /** @type {{entries: AuditEntry[], nextOffset: string | null, actions: Record<string, string>}} */
  let last = await read("admin/audit", filter);
  /** @type {{people: import("./types.js").Person[]}} */
  const { people } = await read("admin/people");
  const names = people.flatMap(({ name, accounts: [first] }) =>
    first ? [[first, name ? `${name} (${first})` : first]] : [],
  );
  const account = select({ "": say("Everyone"), ...Object.fromEntries(names) }, filter.account);
  const action = select({ "": say("Everything"), ...last.actions }, filter.action);
  const onchange = () => navigate(href(["admin", "audit"], { account: account.value, action: action.value }));
  const list = rows(last.entries.map(auditRow));
  const showMore = async () => {
    last = await get("admin/audit", { ...filter, offset: last.nextOffset ?? "" });
    list.append(...last.entries.map(auditRow));
    more.hidden = !last.nextOffset;
  };
  const more = button(say("Show more"), showMore, { class: "button more", hidden: !last.nextOffset });
  return {
    actions: [csvButton("admin/audit", filter, "mercury-audit.csv")],
    content: [
      h("div", { class: "fields", onchange }, field(say("Person"), account), field(say("Action"), action)),
      h("div", { class: "stack" }, list, more),
    ],
  };
}

/** @param {AuditEntry} entry */
export function auditRow({ timestamp, actor, actorName, label, subject, subjectName, detail }) {
  const object = [subject && (subjectName ?? nameFor(subject)), detail].filter(Boolean).join(" · ");
  return row({
    title: [h("b", {}, label), object && " ", h("bdi", {}, object)],
    note: `${actorName ? `${actorName} (${actor})` : nameFor(actor)} · ${formatDateTime(timestamp)}`,
  });
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {string} fileName
 */
export function csvButton(path, query, fileName) {
  return button([icon("download"), "CSV"], async () => {
    const response = await request("GET", withQuery(path, { ...query, format: "csv" }));
    saveFile(fileName, await response.blob());
  });
}

/** @param {string} id */
function nameFor(id) {
  if (/^erased-\w+$/.test(id)) return say("An erased person ({id})", { id: id.replace("erased-", "") });
  const names = {
    operator: say("The operator"),
    directory: say("The directory"),
    issuer: say("The sign-in service"),
  };
  return new Map(Object.entries(names)).get(id) ?? id;
}
