// The settings sections for linked accounts, allowed sites and signed-in browsers.

import { requestJson, serverNow, withQuery } from "../api.js";
import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { badge, row, rows, section } from "../layout.js";
import { externalLink } from "../markdown.js";
import { refresh, write } from "../store.js";
import { formatDate, formatDateTime, say } from "../strings.js";
import { button, copyButton, dialog } from "../widgets.js";

const POLL_MS = 2000;

/** @param {{id: string, current: boolean}[]} accounts */
export function accountsSection(accounts) {
  const codeArea = h("div", { class: "stack", role: "status" });
  const makeCode = async () => {
    /** @type {{code: string, expiresAt: string, links?: Record<string, string>}} */
    const { code, expiresAt, links } = await requestJson("POST", "link");
    const box = h(
      "div",
      { class: "card" },
      h(
        "div",
        { class: "row" },
        h("code", { class: "link-code" }, code),
        copyButton(say("Copy the code"), () => code),
      ),
      h(
        "p",
        {},
        say(
          "Send this code to Mercury twice from your other account. Give it to nobody else: whoever sends it shares everything with you.",
        ),
      ),
      h("p", { class: "note" }, say("Valid until {time}", { time: formatDateTime(expiresAt) })),
      links?.telegram &&
        h("div", {}, externalLink(links.telegram, [say("Open in Telegram")], "button primary")),
    );
    setChildren(codeArea, box);
    pollForNewAccount(box, Date.parse(expiresAt));
  };
  const items = accounts.map(({ id, current }) =>
    row({
      title: id,
      aside: [
        current && badge(say("This one")),
        accounts.length > 1 && removeButton(say("Unlink"), id, () => unlink(id)),
      ],
    }),
  );
  return section(
    say("Linked accounts"),
    h("p", { class: "muted" }, say("You are one person on all of these, with one memory.")),
    rows(items),
    h("div", {}, button([icon("plus"), say("Link another account")], makeCode)),
    codeArea,
  );
}

/** @param {string[]} sites */
export function sitesSection(sites) {
  const remove = (/** @type {string} */ host) =>
    confirmRemoval(
      say("Ask before reading {host} again?", { host }),
      say("Remove"),
      withQuery("sites", { host }),
    );
  const items = sites.map((host) =>
    row({ title: host, aside: removeButton(say("Remove"), host, () => remove(host)) }),
  );
  return section(say("Allowed sites"), rows(items, say("I ask you before I read any site.")));
}

/** @param {{id: string, account: string, device: string, createdAt: string, expiresAt: string, current: boolean}[]} tokens */
export function browsersSection(tokens) {
  // The start of the id tells two browsers of the same kind apart. Each can see its own under "This one".
  const nameOf = (/** @type {typeof tokens[number]} */ { id, account, device }) =>
    `${device || account} · ${id.slice(0, 4)}`;
  const signOut = (/** @type {typeof tokens[number]} */ each) =>
    confirmRemoval(
      say("Sign out {browser}?", { browser: nameOf(each) }),
      say("Sign out"),
      withQuery("tokens", { id: each.id }),
    );
  const items = tokens.map((each) =>
    row({
      title: nameOf(each),
      note: say("Signed in {since}, until {until}", {
        since: formatDateTime(each.createdAt),
        until: formatDate(each.expiresAt),
      }),
      aside: each.current
        ? badge(say("This one"))
        : removeButton(say("Sign out"), nameOf(each), () => signOut(each)),
    }),
  );
  return section(say("Signed-in browsers"), rows(items));
}

/**
 * The section is redrawn without the code once the new account is listed.
 * @param {HTMLElement} box
 * @param {number} until
 */
function pollForNewAccount(box, until) {
  const timer = setInterval(() => {
    if (serverNow() > until) box.remove();
    if (box.isConnected) refresh();
    else clearInterval(timer);
  }, POLL_MS);
}

/** @param {string} id */
async function unlink(id) {
  const body = [
    h(
      "p",
      {},
      say(
        "Within seven days of its link, it takes back what it brought. Later, the data stays with the other accounts.",
      ),
    ),
  ];
  const content = {
    title: say("Unlink {account}?", { account: id }),
    body,
    action: say("Unlink"),
    isDangerous: true,
  };
  await dialog(content, () => write("DELETE", withQuery("accounts", { id })));
}

/**
 * @param {string} title
 * @param {string} action
 * @param {string} address
 */
export function confirmRemoval(title, action, address) {
  return dialog({ title, body: [], action, isDangerous: true }, () => write("DELETE", address));
}

/**
 * @param {string} label
 * @param {string} what
 * @param {() => unknown} action
 */
export function removeButton(label, what, action) {
  return button(label, action, { class: "button quiet warns", "aria-label": `${label}: ${what}` });
}
