// What surrounds every page: the sidebar, which on a phone is a drawer.

import { ConversationList } from "./chat/conversation-list.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { watchArrivals } from "./reminders.js";
import { currentRoute, href } from "./router.js";
import { changes, person } from "./state.js";
import { say } from "./strings.js";
import { button, iconButton } from "./widgets.js";

export class Shell {
  #list = new ConversationList();
  #main = h("main", { tabindex: -1 });
  #links = h("nav", { class: "places", "aria-label": say("Pages") });
  #opener = iconButton("menu", say("Open the menu"), () => this.#setOpen(true));
  #closer = iconButton("close", say("Close the menu"), () => this.#setOpen(false));
  #content = h("div", { class: "content" }, this.#opener, this.#main);
  #listening = new AbortController();
  /** @type {import("./types.js").Page | undefined} */
  #page;

  constructor() {
    const brand = h(
      "div",
      { class: "brand" },
      h("img", { src: "app/icon.svg", alt: "" }),
      "Mercury",
      this.#closer,
    );
    const start = h("a", { class: "button", href: href(["chat"]) }, icon("plus"), say("New chat"));
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.target instanceof Element && event.target.closest("a")) this.#setOpen(false);
    };
    this.node = h(
      "div",
      { class: "shell" },
      button(say("Skip to the page"), () => this.#focusPage(), { class: "button skip" }),
      h("aside", { class: "sidebar", onclick }, brand, start, this.#list.node, this.#links),
      h("div", { class: "scrim", onclick: () => this.#setOpen(false) }),
      this.#content,
    );
    const options = { signal: this.#listening.signal };
    addEventListener("keydown", (event) => this.#onKey(event), options);
    matchMedia("(width >= 48rem)").addEventListener("change", () => this.#setOpen(false), options);
    changes.addEventListener("name", () => this.#drawLinks(), options);
    for (const change of ["conversations", "erased"])
      changes.addEventListener(change, this.#list.load, options);
    this.#list.load();
    watchArrivals(options.signal);
  }

  /** @param {import("./types.js").Page} page */
  show(page) {
    this.#page = page;
    document.title = [page.title, "Mercury"].filter(Boolean).join(" · ");
    fill(this.#main, page.node);
    this.#drawLinks();
    this.#list.markCurrent();
    this.#focusPage();
  }

  close() {
    this.#listening.abort();
  }

  #focusPage() {
    this.#main.focus();
    this.#page?.shown?.();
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
    (isOpen ? this.#closer : this.#opener).focus();
  }

  #drawLinks() {
    /** @type {[string, string, import("./icons.js").IconName][]} */
    const places = [
      ["memory", say("Memory"), "memory"],
      ["wiki", say("Wiki"), "wiki"],
      ["reminders", say("Reminders"), "clock"],
      ["settings", say("Settings"), "settings"],
    ];
    const links = places.map(([name, label, picture]) =>
      h(
        "a",
        { href: href([name]), "aria-current": currentRoute().path[0] === name && "page" },
        icon(picture),
        label,
      ),
    );
    fill(
      this.#links,
      links,
      h("p", { class: "who" }, person.me.name && h("b", {}, person.me.name), person.account),
    );
  }
}
