// The frame around every page. Its sidebar becomes a drawer on narrow screens.

import { ConversationList } from "./chat/conversation-list.js";
import { keepSending } from "./chat/outbox.js";
import { h, setChildren } from "./dom.js";
import { icon } from "./icons.js";
import { replaceInPlace } from "./live-view.js";
import { mayNotify, watchArrivals } from "./reminders/arrivals.js";
import { currentRoute, href } from "./router.js";
import { appEvents, person, watchPerson } from "./state.js";
import { keepFresh } from "./store.js";
import { say } from "./strings.js";
import { button, iconButton } from "./widgets.js";

export class Shell {
  #list = new ConversationList();
  #main = h("main", { tabindex: -1 });
  #links = h("nav", { class: "places", "aria-label": say("Pages") });
  #openButton = iconButton("menu", say("Open the menu"), () => this.#setOpen(true));
  #closeButton = iconButton("close", say("Close the menu"), () => this.#setOpen(false));
  #content = h("div", { class: "content" }, this.#openButton, this.#main);
  #listeners = new AbortController();
  /** @type {import("./types.js").Page | undefined} */
  #page;
  /** @type {Map<string, number>} Going back to a list returns to the same place in it. */
  #scrollTops = new Map();

  constructor() {
    const brand = h(
      "div",
      { class: "brand" },
      h("img", { src: "app/icon.svg", alt: "" }),
      "Mercury",
      this.#closeButton,
    );
    const newChat = h("a", { class: "button", href: href(["chat"]) }, icon("plus"), say("New chat"));
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.target instanceof Element && event.target.closest("a")) this.#setOpen(false);
    };
    this.node = h(
      "div",
      { class: "shell" },
      button(say("Skip to the page"), () => this.#focusPage(), { class: "button skip" }),
      h("aside", { class: "sidebar", onclick }, brand, newChat, this.#list.node, this.#links),
      h("div", { class: "scrim", onclick: () => this.#setOpen(false) }),
      this.#content,
    );
    const options = { signal: this.#listeners.signal };
    addEventListener("keydown", (event) => this.#onKey(event), options);
    matchMedia("(width >= 48rem)").addEventListener("change", () => this.#setOpen(false), options);
    appEvents.addEventListener("name", () => this.#renderLinks(), options);
    addEventListener(
      "hashchange",
      ({ oldURL }) => this.#scrollTops.set(oldURL, this.#scroller()?.scrollTop ?? 0),
      options,
    );
    keepFresh(options.signal, mayNotify);
    for (const start of [watchPerson, watchArrivals, keepSending]) start(options.signal);
    this.#list.watch(options.signal);
  }

  /** @param {import("./types.js").Page} page */
  setPage(page) {
    this.#page = page;
    document.title = [page.title, "Mercury"].filter(Boolean).join(" · ");
  }

  /** @param {HTMLElement} view It holds the page that was last set. */
  show(view) {
    setChildren(this.#main, view);
    this.#scroller()?.scrollTo(0, this.#scrollTops.get(location.href) ?? 0);
    this.#renderLinks();
    this.#list.markCurrent();
    this.#focusPage();
  }

  close() {
    this.#listeners.abort();
  }

  #scroller() {
    return this.#main.querySelector(".scroller");
  }

  #focusPage() {
    this.#main.focus();
    this.#page?.onShow?.();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (document.querySelector("dialog") || event.defaultPrevented) return;
    if (this.#content.inert) {
      if (event.key === "Escape") this.#setOpen(false);
    } else if (!(event.target instanceof Element && event.target.closest(".sidebar"))) {
      this.#page?.onKey?.(event);
    }
  }

  /** @param {boolean} isOpen */
  #setOpen(isOpen) {
    if (isOpen === this.#content.inert) return;
    this.node.classList.toggle("open", isOpen);
    this.#content.inert = isOpen;
    (isOpen ? this.#closeButton : this.#openButton).focus();
  }

  #renderLinks() {
    /** @type {[string, string, import("./icons.js").IconName][]} */
    const pages = [
      ["knowledge", say("Knowledge"), "knowledge"],
      ["memory", say("Memory"), "memory"],
      ["wiki", say("Wiki"), "wiki"],
      ["reminders", say("Reminders"), "clock"],
      ["settings", say("Settings"), "settings"],
    ];
    if (person.isAdmin) pages.push(["admin", say("Admin"), "people"]);
    const links = pages.map(([name, label, iconName]) =>
      h(
        "a",
        { href: href([name]), "aria-current": currentRoute().path[0] === name && "page" },
        icon(iconName),
        label,
      ),
    );
    replaceInPlace(
      this.#links,
      links,
      h("p", { class: "who" }, person.me.name && h("b", {}, h("bdi", {}, person.me.name)), person.account),
    );
  }
}
