// Signs the user in with a one-time link, an OpenID Connect issuer or a pasted token, and signs them out.

import { get, hasStatus, requestJson, token } from "./api.js";
import { h } from "./dom.js";
import { replaceUrl } from "./router.js";
import { tabStorage } from "./state.js";
import { say } from "./strings.js";
import { unsent } from "./unsent.js";
import { button, dialog, field, form } from "./widgets.js";

const appUrl = () => location.origin + location.pathname;

/** Exchanges a one-time link's code or an OIDC code in the URL for a token, and removes it from the URL. */
export async function redeemSignInCode() {
  const [link, callback] = [location.hash.slice(1), location.search].map((part) => new URLSearchParams(part));
  if (link?.has("code")) {
    replaceUrl(tabStorage.get("route") ?? "");
    tabStorage.set("route", null);
    const granted = await requestJson("POST", "sign-in", { code: link.get("code"), device: deviceName() });
    if (await confirmAccountSwitch(granted.account)) token.set(granted.token);
  } else if (callback?.has("state")) {
    const attempt = tabStorage.get("oidc");
    tabStorage.set("oidc", null);
    replaceUrl(attempt?.route ?? "");
    if (callback.get("state") !== attempt?.state || !callback.has("code")) {
      throw new Error(say("The sign-in was refused. Try again."));
    }
    const exchange = { ...attempt, code: callback.get("code"), redirectUri: appUrl(), device: deviceName() };
    token.set((await requestJson("POST", "sign-in/oidc/token", exchange)).token);
  }
}

/**
 * @param {string} problem The error that sent the user to this page, or an empty string.
 * @param {() => Promise<void>} onSignedIn
 */
export async function signInPage(problem, onSignedIn) {
  /** @type {{issuers: {name: string, host: string}[], links: boolean}} */
  const { issuers, links } = await get("sign-in");
  const tokenInput = h("input", { type: "password", autocomplete: "off", required: true });
  const submitToken = async () => {
    const refused = new Error(say("That token was not accepted."));
    const secret = tokenInput.value.trim().replace(/^Bearer /i, "");
    if (!/^[!-~]+$/.test(secret)) throw refused;
    token.set(secret);
    try {
      // A token of this browser's own can be listed and signed out. Not every kind can be exchanged for one.
      token.set((await requestJson("POST", "tokens", { device: deviceName() })).token);
    } catch (error) {
      if (!hasStatus(error, 409)) {
        token.clear();
        throw hasStatus(error, 401) ? refused : error;
      }
    }
    await onSignedIn();
  };
  const submit = h("button", { class: issuers.length ? "button" : "button primary" }, say("Sign in"));
  return h(
    "main",
    { class: "sign-in" },
    h("img", { src: "app/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", {}, say("Sign in to Mercury")),
    h("p", { class: "problem", role: "alert" }, problem),
    issuers.map(({ name, host }) =>
      button(say("Continue with {host}", { host }), () => redirectToIssuer(name), {
        class: "button primary",
      }),
    ),
    links && h("p", { class: "muted" }, say("Send /web to Mercury in a direct message, and open the link.")),
    links &&
      h("p", { class: "muted" }, say("If you run this server, the command “mercury web” prints a link too.")),
    links &&
      h("p", { class: "muted" }, say("If you came by invitation, ask whoever runs Mercury for a new link.")),
    form(submitToken, field(say("Or paste a token"), tokenInput), submit),
  );
}

export async function signOut() {
  await revokeCurrentToken();
  await clearAndReload();
}

/**
 * Asks before switching users, so that opening someone else's link cannot silently sign in to their account.
 * @param {string} account
 */
async function confirmAccountSwitch(account) {
  /** @type {{accounts: {id: string}[]} | undefined} */
  const signedIn = token.get() ? await get("accounts").catch(() => undefined) : undefined;
  if (!signedIn) return true;
  const body = [
    h("p", {}, say("This link is for {account}. Go on only if that account is yours.", { account })),
  ];
  const isOwn = signedIn.accounts.some((each) => each.id === account);
  if (!(isOwn || (await dialog({ title: say("Sign in as someone else?"), body, action: say("Sign in") }))))
    return false;
  await revokeCurrentToken();
  return true;
}

async function revokeCurrentToken() {
  await requestJson("DELETE", "link");
  /** @type {{tokens: {id: string, current: boolean}[]}} */
  const { tokens } = await get("tokens");
  const own = tokens.find((each) => each.current);
  if (own) await requestJson("DELETE", `tokens?id=${own.id}`);
}

/** Clears the token and all drafts, then reloads, so that no user data stays behind. */
export async function clearAndReload() {
  token.clear();
  await unsent.clear();
  replaceUrl("");
  location.reload();
}

/** @param {string} issuer */
async function redirectToIssuer(issuer) {
  const { url, state, verifier } = await requestJson("POST", "sign-in/oidc", {
    issuer,
    redirectUri: appUrl(),
  });
  tabStorage.set("oidc", { issuer, state, verifier, route: location.hash });
  location.assign(url);
}

/** Names the browser and operating system, so that the user can tell their sign-ins apart in Settings. */
function deviceName() {
  const findInUserAgent = (/** @type {string[]} */ ...names) =>
    names.find((name) => navigator.userAgent.includes(name));
  const browser = findInUserAgent("Firefox", "Edg", "Chrome", "Safari")?.replace("Edg", "Edge");
  const system = findInUserAgent("Android", "iPhone", "iPad", "Windows", "Mac", "Linux");
  return [browser, system].filter(Boolean).join(" · ");
}
