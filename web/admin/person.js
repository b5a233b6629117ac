// The page for one person: their roles, usage, budget and access.

import { ApiError, withQuery } from "../api.js";
import { h } from "../dom.js";
import { page, row, rows, section } from "../layout.js";
import { href, navigate } from "../router.js";
import { person as me } from "../state.js";
import { write } from "../store.js";
import { formatDateTime, say } from "../strings.js";
import { button, dialog, form, toast } from "../widgets.js";
import { auditRow } from "./audit.js";
import { budgetSection } from "./budgets.js";
import { totals } from "./charts.js";
import { badgesOf, copyable, nameOf, rolesField, showInvitation } from "./people.js";

/** @typedef {import("./types.js").Person} Person */
/** @typedef {{recipient: string, recipientName: string, prompt: boolean, dueAt: string}} Scheduled */

const LATEST_ENTRIES = 10;

/**
 * @param {string} account
 * @param {import("../store.js").Read} read
 */
export async function personPage(account, read) {
  /** @type {[{people: Person[], rolesInUse: string[]}, import("./types.js").Usage, {entries: import("./types.js").AuditEntry[]}]} */
  const [{ people, rolesInUse }, usage, { entries }] = await Promise.all([
    read("admin/people"),
    read("admin/usage", { by: "person" }),
    read("admin/audit", { account, limit: LATEST_ENTRIES }),
  ]);
  const person = people.find((each) => each.accounts.includes(account));
  if (!person) throw new ApiError(say("That is no longer there."), 404);
  const ownUsage = usage.rows.filter((each) => person.accounts.includes(each.person ?? ""));
  return page(
    {
      title: nameOf(person),
      breadcrumbs: [[say("People"), href(["admin", "people"])]],
      actions: person.accounts.includes(me.account) ? [] : actionsFor(person, account),
    },
    h(
      "div",
      { class: "stack" },
      h("div", { class: "row" }, badgesOf(person)),
      h("p", { class: "note" }, person.accounts.join(", ")),
      person.lastSeen &&
        h("p", { class: "note" }, say("Last seen: {time}", { time: formatDateTime(person.lastSeen) })),
    ),
    rolesSection(person, account, rolesInUse),
    section(say("The last {days} days", { days: 30 }), totals(ownUsage, usage.currency)),
    await budgetSection(read, "person", person.accounts[0]),
    section(
      say("Audit log"),
      rows(entries.map(auditRow)),
      entries.length === LATEST_ENTRIES &&
        h("a", { href: href(["admin", "audit"], { account }) }, say("Show more")),
    ),
  );
}

/**
 * @param {Person} person
 * @param {string} account
 * @param {string[]} inUse
 */
function rolesSection({ roles, fixedRoles }, account, inUse) {
  const given = rolesField(
    roles.filter((role) => !fixedRoles.includes(role)),
    inUse,
  );
  const save = async () => {
    await write("PATCH", withQuery("admin/people", { account }), { roles: given.roles() });
    toast(say("Saved."));
  };
  const fixed = say("From the settings, the directory or a group: {roles}", { roles: fixedRoles.join(", ") });
  return section(
    say("Roles"),
    fixedRoles.length > 0 && h("p", { class: "muted" }, fixed),
    form(save, given.node, h("div", {}, h("button", { class: "button" }, say("Save roles")))),
  );
}

/**
 * @param {Person} person
 * @param {string} account
 */
function actionsFor(person, account) {
  const setDisabled = (/** @type {boolean} */ disabled) =>
    write("PATCH", withQuery("admin/people", { account }), { disabled });
  const newLink = async () => showInvitation(await write("POST", "admin/invites", { account }));
  if (person.disabled)
    return [
      button(say("Switch access on"), () => setDisabled(false)),
      button(say("Erase"), () => erase(person, account), { class: "button danger" }),
    ];
  return [
    person.invitationOpen
      ? button(say("New link"), newLink)
      : button(say("Switch access off"), () => setDisabled(true)),
    button(say("Offboard"), () => offboard(person, account)),
  ];
}

/**
 * @param {Person} person
 * @param {string} account
 */
async function offboard(person, account) {
  const name = nameOf(person);
  const body = [
    h(
      "p",
      {},
      say(
        "Their access is switched off on every account, and their tokens and logins are revoked. Their data stays.",
      ),
    ),
  ];
  /** @type {{scheduled: Scheduled[], exportCommand: string} | undefined} */
  let done;
  await dialog(
    { title: say("Offboard {name}?", { name }), body, action: say("Offboard"), isDangerous: true },
    async () => {
      done = await write("POST", withQuery("admin/offboard", { account }));
    },
  );
  if (!done) return;
  const summary = [
    h("p", {}, say("What they had scheduled for rooms and colleagues:")),
    rows(done.scheduled.map(scheduledRow), say("Nothing.")),
    h("p", {}, say("Admins cannot read anyone's data. To give them a copy, ask the operator to run:")),
    copyable(done.exportCommand, say("Copy the command")),
    h("p", {}, say("After that, you can erase it on this page.")),
  ];
  await dialog({
    title: say("{name} is offboarded", { name }),
    body: summary,
    action: say("Close"),
    cancel: false,
  });
}

/** @param {Scheduled} scheduled */
function scheduledRow({ recipient, recipientName, prompt, dueAt }) {
  const time = formatDateTime(dueAt);
  const note = prompt
    ? say("A prompt, next on {time}", { time })
    : say("A reminder, next on {time}", { time });
  return row({ title: recipientName || recipient, note });
}

/**
 * @param {Person} person
 * @param {string} account
 */
function erase(person, account) {
  const title = say("Erase all data of {name}, for good?", { name: nameOf(person) });
  const body = [
    h(
      "p",
      {},
      say(
        "Their memory, conversations, files and notes go. What they said in rooms or gave the team stays, and so do backups.",
      ),
    ),
  ];
  return dialog({ title, body, action: say("Erase"), isDangerous: true }, async () => {
    await write("DELETE", withQuery("admin/people", { account }));
    navigate(href(["admin", "people"]));
  });
}
