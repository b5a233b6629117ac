// The ways in: a one-time link, an OpenID Connect issuer, or a pasted token.

import { ApiError, call, get, token } from "./api.js";
import { h } from "./dom.js";
import { remember } from "./router.js";
import { kept, person } from "./state.js";
import { say } from "./strings.js";
import { button, dialog, field, form } from "./widgets.js";

/** A change to this key tells the other tabs to drop what they keep. */
export const SIGNED_OUT = "mercury.signed-out";

const ownAddress = () => location.origin + location.pathname;

/** Spends a link's or an issuer's code, if the address holds one, and takes it out of the address. */
export async function takeCode() {
  const [link, answer] = [location.hash.slice(1), location.search].map((part) => new URLSearchParams(part));
  if (link?.has("code")) {
    remember(kept.get("route") ?? "");
    kept.set("route", null);
    const granted = await call("POST", "sign-in", { code: link.get("code"), device: device() });
    if (await mayReplaceTheSignIn(granted.account)) signIn(granted.token);
  } else if (answer?.has("state")) {
    const attempt = kept.get("oidc");
    kept.set("oidc", null);
    remember(attempt?.route ?? "");
    if (answer.get("state") !== attempt?.state || !answer.has("code")) {
      throw new Error(say("The sign-in was refused. Try again."));
    }
    const proof = { ...attempt, code: answer.get("code"), redirectUri: ownAddress(), device: device() };
    signIn((await call("POST", "sign-in/oidc/token", proof)).token);
  }
}

/**
 * @param {string} problem Why they are here, if not for the first time.
 * @param {() => Promise<void>} enter
 */
export async function signInPage(problem, enter) {
  /** @type {{issuers: {name: string, host: string}[], links: boolean}} */
  const { issuers, links } = await get("sign-in");
  const pasted = h("input", { type: "password", autocomplete: "off", required: true });
  const usePasted = async () => {
    const refused = new Error(say("That token was not accepted."));
    const secret = pasted.value.trim().replace(/^Bearer /i, "");
    if (!/^[!-~]+$/.test(secret)) throw refused;
    signIn(secret);
    await get("me").catch((error) => {
      token.clear();
      throw error instanceof ApiError && error.status === 401 ? refused : error;
    });
    await enter();
  };
  const submit = h("button", { class: issuers.length ? "button" : "button primary" }, say("Sign in"));
  return h(
    "main",
    { class: "sign-in" },
    h("img", { src: "app/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", {}, say("Sign in to Mercury")),
    h("p", { class: "problem", role: "alert" }, problem),
    issuers.map(({ name, host }) =>
      button(say("Continue with {host}", { host }), () => leaveFor(name), { class: "button primary" }),
    ),
    links && h("p", { class: "muted" }, say("Send /web to Mercury in a direct message, and open the link.")),
    form(usePasted, field(say("Or paste a token"), pasted), submit),
  );
}

export async function signOut() {
  await revokeOwnToken();
  leave();
}

/**
 * Someone who is sent another's link would otherwise write into that account unawares.
 * @param {string} account
 */
async function mayReplaceTheSignIn(account) {
  /** @type {{accounts: {id: string}[]} | undefined} */
  const present = token.get() ? await get("accounts").catch(() => undefined) : undefined;
  if (!present) return true;
  const body = [
    h("p", {}, say("This link is for {account}. Go on only if that account is yours.", { account })),
  ];
  const isOwn = present.accounts.some((each) => each.id === account);
  if (!(isOwn || (await dialog({ title: say("Sign in as someone else?"), body, action: say("Sign in") }))))
    return false;
  await revokeOwnToken();
  return true;
}

async function revokeOwnToken() {
  /** @type {{tokens: {id: string, current: boolean}[]}} */
  const { tokens } = await get("tokens");
  const own = tokens.find((each) => each.current);
  if (own) await call("DELETE", `tokens?id=${own.id}`);
}

/** Starts over, with nothing of the person left in this browser. */
export function leave() {
  localStorage.setItem(SIGNED_OUT, String(Date.now()));
  token.clear();
  kept.clear();
  remember("");
  location.reload();
}

/** @param {string} issuer */
async function leaveFor(issuer) {
  const { url, state, verifier } = await call("POST", "sign-in/oidc", { issuer, redirectUri: ownAddress() });
  kept.set("oidc", { issuer, state, verifier, route: location.hash });
  location.assign(url);
}

/** @param {string} secret */
function signIn(secret) {
  token.set(secret);
  person.hasJustSignedIn = true;
}

/** So that the person can tell their browsers apart. */
function device() {
  const among = (/** @type {string[]} */ ...names) =>
    names.find((name) => navigator.userAgent.includes(name));
  const browser = among("Firefox", "Edg", "Chrome", "Safari")?.replace("Edg", "Edge");
  return [browser, among("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")].filter(Boolean).join(" · ");
}
