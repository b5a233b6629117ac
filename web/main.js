// Starts the app: the sign-in page, or the shell with the page that the address names.

import { ApiError, signals, token } from "./api.js";
import { chatPage, forgetConversations } from "./chat/page.js";
import { fill, h } from "./dom.js";
import { memoryPage } from "./memory/page.js";
import { remindersPage } from "./reminders.js";
import { currentRoute, refresh } from "./router.js";
import { settingsPage } from "./settings/page.js";
import { Shell } from "./shell.js";
import { SIGNED_OUT, signInPage, takeCode } from "./sign-in.js";
import { changes, kept, loadPerson, loadStrings, useTheme } from "./state.js";
import { say } from "./strings.js";
import { button, liveRegions, messageOf, toast } from "./widgets.js";
import { wikiPage } from "./wiki.js";

const PAGES = new Map(
  Object.entries({ memory: memoryPage, wiki: wikiPage, reminders: remindersPage, settings: settingsPage }),
);

/** @type {Shell | undefined} */
let shell;
let drawings = 0;

async function start() {
  let problem = "";
  forgetConversations();
  try {
    await loadStrings();
    await takeCode().catch((error) => {
      problem = messageOf(error);
    });
    if (!token.get()) return await askToSignIn(problem);
    await loadPerson();
    drawShell();
    if (problem) toast(problem);
  } catch (error) {
    const isRefused = error instanceof ApiError && [401, 403].includes(error.status);
    if (isRefused) await askToSignIn(problem || messageOf(error));
    else fill(document.body, h("main", {}, failure(error, start)));
  }
}

/** @param {string} problem */
async function askToSignIn(problem) {
  shell?.close();
  shell = undefined;
  forgetConversations();
  token.clear();
  document.title = "Mercury";
  fill(document.body, await signInPage(problem, start), liveRegions);
}

function drawShell() {
  shell?.close();
  shell = new Shell();
  fill(document.body, shell.node, liveRegions);
  drawPage();
}

async function drawPage() {
  const [route, drawing] = [currentRoute(), ++drawings];
  const draw = PAGES.get(route.path[0] ?? "") ?? chatPage;
  const page = await draw(route).catch((error) => ({ title: "", node: failure(error, refresh) }));
  if (drawing === drawings) shell?.show(page);
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function failure(error, retry) {
  const heading = h("h1", { role: "alert" }, messageOf(error));
  return h("div", { class: "failure" }, heading, button(say("Try again"), retry));
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#code=")) start();
  else if (shell) drawPage();
});
// Signing in or out in one tab does so in the others.
addEventListener("storage", (event) => {
  if (event.key === SIGNED_OUT) kept.clear();
  if (event.key === token.key) start();
});
signals.addEventListener("unauthorized", () => {
  if (!shell) return;
  kept.set("route", location.hash);
  askToSignIn(say("Your sign-in has ended. Sign in again; what you were writing is kept."));
});
changes.addEventListener("language", drawShell);
changes.addEventListener("erased", () => {
  forgetConversations();
  if (currentRoute().path[0] === "chat") refresh();
});
useTheme();
start();
