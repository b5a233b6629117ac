// The settings section for the named tokens with which other programs reach Mercury.

import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { badge, row, rows, section } from "../layout.js";
import { write } from "../store.js";
import { formatDate, formatDateTime, say } from "../strings.js";
import { button, copyButton, dialog, field, select } from "../widgets.js";
import { confirmRemoval, removeButton } from "./access.js";

/**
 * @typedef {object} ApiToken
 * @property {string} id
 * @property {string} name
 * @property {"read" | "write"} scope
 * @property {string} createdAt
 * @property {string | null} usedAt
 * @property {string | null} pausesAt
 */

const scopeLabels = () => ({ read: say("Read only"), write: say("Read and write") });

/** @param {ApiToken[]} tokens */
export function apiTokensSection(tokens) {
  const revoke = (/** @type {ApiToken} */ { id, name }) =>
    confirmRemoval(say("Revoke “{name}”?", { name }), say("Revoke"), withQuery("api-tokens", { id }));
  const items = tokens.map((each) =>
    row({
      title: each.name,
      note: datesOf(each),
      aside: [badge(scopeLabels()[each.scope]), removeButton(say("Revoke"), each.name, () => revoke(each))],
    }),
  );
  return section(
    say("API tokens"),
    h("p", { class: "muted" }, say("With a token, another program can use Mercury as you.")),
    items.length > 0 && rows(items),
    h("div", {}, button([icon("plus"), say("Make a token")], makeToken)),
  );
}

/** @param {ApiToken} token */
function datesOf({ createdAt, usedAt, pausesAt }) {
  const parts = [
    say("Made {date}", { date: formatDate(createdAt) }),
    usedAt ? say("Last used {time}", { time: formatDateTime(usedAt) }) : say("Never used"),
    pausesAt && pauseNote(pausesAt),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {string} pausesAt */
function pauseNote(pausesAt) {
  return say("Pauses at {time} until you sign in here again", { time: formatDateTime(pausesAt) });
}

async function makeToken() {
  const name = h("input", { required: true, maxlength: 100, pattern: ".*\\S.*", autocomplete: "off" });
  const scope = select(scopeLabels(), "read");
  const body = [
    field(say("Name"), name),
    field(say("Access"), scope),
    h(
      "p",
      { class: "note" },
      say(
        "Any token can ask questions and read all your data. One that writes can also change and delete it.",
      ),
    ),
  ];
  /** @type {(ApiToken & {token: string}) | undefined} */
  let made;
  await dialog({ title: say("Make a token"), body, action: say("Make it") }, async () => {
    made = await write("POST", "api-tokens", { name: name.value, scope: scope.value });
  });
  if (made) showOnce(made);
}

/** @param {ApiToken & {token: string}} made */
function showOnce({ name, token, pausesAt }) {
  const address = (/** @type {string} */ path) => new URL(path, document.baseURI).href;
  const mcp = { type: "http", url: address("mcp"), headers: { Authorization: `Bearer ${token}` } };
  const body = [
    h("p", {}, say("Copy the token now. It is not shown again.")),
    rows([
      copyable(say("The token, or API key"), token),
      copyable(say("The address for an OpenAI client. The model is “mercury”."), address("v1")),
      copyable(say("The settings for an MCP client"), JSON.stringify({ mcpServers: { mercury: mcp } })),
    ]),
    pausesAt && h("p", { class: "note" }, pauseNote(pausesAt)),
  ];
  dialog({ title: name, body, action: say("Close"), cancel: false });
}

/**
 * @param {string} note
 * @param {string} text
 */
function copyable(note, text) {
  const title = h("code", { class: "verbatim" }, text);
  return row({ title, note, aside: copyButton(say("Copy: {what}", { what: note }), () => text) });
}
