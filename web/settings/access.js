// The settings sections for linked accounts, allowed sites and signed-in browsers.

import { get, requestJson, serverNow, withQuery } from "../api.js";
import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { badge, row, rows, section } from "../layout.js";
import { externalLink } from "../markdown.js";
import { reloadRoute } from "../router.js";
import { appEvents, refreshPerson } from "../state.js";
import { formatDate, formatDateTime, say } from "../strings.js";
import { button, copyButton, dialog, toast } from "../widgets.js";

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
    pollForNewAccount(box, accounts.length, Date.parse(expiresAt));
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
  const items = sites.map((host) =>
    row({ title: host, aside: removeButton(say("Remove"), host, () => remove("sites", { host })) }),
  );
  return section(say("Allowed sites"), rows(items, say("I ask you before I read any site.")));
}

/** @param {{id: string, account: string, device: string, createdAt: string, expiresAt: string, current: boolean}[]} tokens */
export function browsersSection(tokens) {
  const items = tokens.map(({ id, account, device, createdAt, expiresAt, current }) =>
    row({
      title: device || account,
      note: say("Signed in {since}, until {until}", {
        since: formatDate(createdAt),
        until: formatDate(expiresAt),
      }),
      aside: current
        ? badge(say("This one"))
        : removeButton(say("Sign out"), device || account, () => remove("tokens", { id })),
    }),
  );
  return section(say("Signed-in browsers"), rows(items));
}

/**
 * @param {HTMLElement} box
 * @param {number} accounts
 * @param {number} until
 */
function pollForNewAccount(box, accounts, until) {
  const timer = setInterval(async () => {
    if (serverNow() > until) box.remove();
    if (!box.isConnected) return clearInterval(timer);
    const reply = await get("accounts").catch(() => undefined);
    if (reply?.accounts.length > accounts) {
      toast(say("The account is linked."));
      await reloadAccountData();
    }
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
  if (await dialog(content, () => requestJson("DELETE", withQuery("accounts", { id }))))
    await reloadAccountData();
}

async function reloadAccountData() {
  appEvents.dispatchEvent(new Event("conversations"));
  await refreshPerson();
  reloadRoute();
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
async function remove(path, query) {
  await requestJson("DELETE", withQuery(path, query));
  reloadRoute();
}

/**
 * @param {string} label
 * @param {string} what
 * @param {() => unknown} action
 */
function removeButton(label, what, action) {
  return button(label, action, { class: "button quiet warns", "aria-label": `${label}: ${what}` });
}
