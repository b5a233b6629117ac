// The app's entry point. It shows the sign-in page, or the shell with the page for the current route.

import { adminPage } from "./admin/page.js";
import { ApiError, authEvents, token } from "./api.js";
import { chatPage } from "./chat/page.js";
import { h, setChildren } from "./dom.js";
import { knowledgePage } from "./knowledge/page.js";
import { liveView } from "./live-view.js";
import { memoryPage } from "./memory/page.js";
import { remindersPage } from "./reminders/page.js";
import { currentRoute, reloadRoute } from "./router.js";
import { settingsPage } from "./settings/page.js";
import { Shell } from "./shell.js";
import { redeemSignInCode, signInPage } from "./sign-in.js";
import { appEvents, applyTheme, loadPerson, loadStrings, tabStorage } from "./state.js";
import { forgetReplies } from "./store.js";
import { say } from "./strings.js";
import { button, errorMessage, liveRegions, toast } from "./widgets.js";
import { wikiPage } from "./wiki/page.js";

const PAGES = new Map(
  Object.entries({
    admin: adminPage,
    knowledge: knowledgePage,
    memory: memoryPage,
    wiki: wikiPage,
    reminders: remindersPage,
    settings: settingsPage,
  }),
);

/** @type {Shell | undefined} */
let shell;
let leavingPage = new AbortController();

async function start() {
  let problem = "";
  closeShell();
  try {
    await loadStrings();
    await redeemSignInCode().catch((error) => {
      problem = errorMessage(error);
    });
    if (!token.get()) return await showSignIn(problem);
    await loadPerson();
    renderShell();
    if (problem) toast(problem);
  } catch (error) {
    const isUnauthorized = error instanceof ApiError && [401, 403].includes(error.status);
    if (isUnauthorized) await showSignIn(problem || errorMessage(error));
    else setChildren(document.body, h("main", {}, errorView(error, start)));
  }
}

/** @param {string} problem */
async function showSignIn(problem) {
  closeShell();
  token.clear();
  document.title = "Mercury";
  setChildren(document.body, await signInPage(problem, start), liveRegions);
}

function closeShell() {
  leavingPage.abort();
  shell?.close();
  shell = undefined;
}

function renderShell() {
  closeShell();
  forgetReplies();
  shell = new Shell();
  setChildren(document.body, shell.node, liveRegions);
  renderPage();
}

async function renderPage() {
  leavingPage.abort();
  leavingPage = new AbortController();
  const [{ signal }, buildPage] = [leavingPage, PAGES.get(currentRoute().path[0] ?? "") ?? chatPage];
  const view = await liveView(
    (read) =>
      buildPage({ ...currentRoute(), read, signal }).catch((error) => ({
        title: "",
        node: errorView(error, reloadRoute),
      })),
    (page) => {
      if (!signal.aborted) shell?.setPage(page);
      return page.node;
    },
  );
  signal.addEventListener("abort", () => view.subscription?.close());
  if (!signal.aborted) shell?.show(view);
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function errorView(error, retry) {
  const heading = h("h1", { role: "alert" }, errorMessage(error));
  return h("div", { class: "failure" }, heading, button(say("Try again"), retry));
}

addEventListener("hashchange", () => {
  forgetReplies();
  if (location.hash.startsWith("#code=")) start();
  else if (shell) renderPage();
});
// Signing in or out in one tab does so in the others.
addEventListener("storage", (event) => {
  if (event.key !== token.key) return;
  // What is on show belongs to the last sign-in.
  setChildren(document.body);
  start();
});
authEvents.addEventListener("unauthorized", () => {
  if (!shell) return;
  tabStorage.set("route", location.hash);
  showSignIn(say("Your sign-in has ended. Sign in again; what you were writing is kept."));
});
appEvents.addEventListener("language", renderShell);
applyTheme();
start();
