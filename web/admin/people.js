// The list of people, and the dialogs that invite one.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { badge, row } from "../layout.js";
import { href } from "../router.js";
import { filterableList } from "../searchable-list.js";
import { write } from "../store.js";
import { formatDate, formatDateTime, say } from "../strings.js";
import { button, copyButton, dialog, field, toast } from "../widgets.js";

/** @typedef {import("./types.js").Person} Person */

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("./types.js").Tab>}
 */
export async function peopleTab({ read }) {
  /** @type {{people: Person[], rolesInUse: string[]}} */
  const { people, rolesInUse } = await read("admin/people");
  const listed = people.filter((each) => each.accounts.length);
  listed.sort((a, b) => Number(a.disabled) - Number(b.disabled) || nameOf(a).localeCompare(nameOf(b)));
  const { nodes } = await filterableList(
    listed,
    (each) => [each.name, ...each.accounts, ...each.roles].join(" "),
    (each) =>
      row({
        title: nameOf(each),
        note: [each.name && each.accounts.join(", "), each.lastSeen && formatDate(each.lastSeen)]
          .filter(Boolean)
          .join(" · "),
        aside: badgesOf(each),
        href: href(["admin", "people", each.accounts[0] ?? ""]),
      }),
  );
  return { actions: [button([icon("plus"), say("Invite")], () => invite(rolesInUse))], content: [nodes] };
}

/** @param {Person} person */
export function nameOf({ name, accounts }) {
  return name ?? accounts.join(", ");
}

/** @param {Person} person */
export function badgesOf({ roles, disabled, invitationOpen }) {
  return [
    ...roles.map((role) => badge(role, "ruling")),
    disabled ? badge(say("Access is off"), "stale") : invitationOpen && badge(say("Invited")),
  ];
}

/**
 * @param {string[]} roles
 * @param {string[]} inUse
 */
export function rolesField(roles, inUse) {
  const input = h("input", { value: roles.join(", "), autocapitalize: "none", spellcheck: "false" });
  const node = field(say("Roles, with commas between them"), input);
  node.append(
    h("p", { class: "note" }, say("These give access to something: {roles}", { roles: inUse.join(", ") })),
  );
  return { node, roles: () => [input.value] };
}

/** @param {string[]} rolesInUse */
async function invite(rolesInUse) {
  const [name, roles] = [h("input", { maxlength: 100, required: true }), rolesField([], rolesInUse)];
  const account = h("input", { placeholder: "telegram:42", autocapitalize: "none", spellcheck: "false" });
  account.addEventListener("input", () => name.toggleAttribute("required", !account.value));
  const body = [
    field(say("Name"), name),
    roles.node,
    field(say("Their account, if they have one"), account),
    h("p", { class: "note" }, say("Leave the account empty to get a link that signs them in to this app.")),
  ];
  let invitation;
  await dialog({ title: say("Invite someone"), body, action: say("Invite") }, async () => {
    invitation = await write("POST", "admin/invites", {
      name: name.value,
      account: account.value,
      roles: roles.roles(),
    });
  });
  if (invitation) await showInvitation(invitation);
}

/** @param {{account: string, url: string | null, expiresAt: string}} invitation */
export async function showInvitation({ account, url, expiresAt }) {
  if (!url) return toast(say("{account} is let in.", { account }));
  const advice = say("Send this link privately. It signs in whoever opens it first, until {time}.", {
    time: formatDateTime(expiresAt),
  });
  const body = [h("p", {}, advice), copyable(url, say("Copy the link"))];
  await dialog({ title: say("The invitation"), body, action: say("Close"), cancel: false });
}

/**
 * @param {string} text
 * @param {string} label
 */
export function copyable(text, label) {
  return h(
    "div",
    { class: "copyable" },
    h("code", {}, text),
    copyButton(label, () => text),
  );
}
