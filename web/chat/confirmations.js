// Confirmation cards come from the server's list, so they survive a reload and appear on every device.

import { serverNow } from "../api.js";
import { h, setChildren, syncChildren } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { announce, button } from "../widgets.js";

/** @typedef {import("../types.js").Confirmation} Confirmation */

export class ConfirmationCards {
  node = h("div", { class: "cards" });
  /** @type {Map<string, {card: HTMLElement, expiresAt: number, progress: string}>} */
  #shown = new Map();
  #onDecide;

  /** @param {(decision: import("./outbox.js").Decision) => void} onDecide */
  constructor(onDecide) {
    this.#onDecide = onDecide;
  }

  /**
   * @param {Confirmation[]} pending
   * @param {string} progress It changes with each new message or turn. Until then an expired card stays.
   */
  show(pending, progress) {
    const before = this.#shown;
    this.#shown = new Map(
      [...before].filter(([, each]) => each.progress === progress && each.expiresAt <= serverNow()),
    );
    for (const each of pending) {
      const card = before.get(each.id)?.card ?? this.#card(each);
      this.#shown.set(each.id, { card, expiresAt: each.expiresAt, progress });
    }
    syncChildren(
      this.node,
      [...this.#shown.values()].map(({ card }) => card),
    );
  }

  /** @param {Confirmation} confirmation */
  #card({ id, summary, choices, expiresAt, erases, offer }) {
    const [headline = "", ...details] = summary.split("\n");
    const decide = (/** @type {{choice?: number, decline?: boolean}} */ decision) =>
      this.#onDecide({ id, ...decision });
    const primaryClass = erases ? "button danger" : "button primary";
    const buttons = h(
      "fieldset",
      { class: "row" },
      choices.map(({ label }, choice) =>
        button(label || say("Confirm"), () => decide({ choice }), {
          class: choice ? "button" : primaryClass,
        }),
      ),
      button(offer ? say("No, thanks") : say("Decline"), () => decide({ decline: true }), {
        class: "button quiet",
      }),
    );
    const countdown = h("p", { class: "note" });
    const card = h(
      "section",
      { class: erases ? "card erases" : "card", "aria-label": headline },
      h("h2", {}, headline),
      details.length > 0 && h("p", { class: "verbatim", tabindex: 0 }, details.join("\n")),
      h("div", { class: "row apart" }, buttons, countdown),
    );
    const tick = () => {
      const seconds = Math.ceil((expiresAt - serverNow()) / 1000);
      const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      if (seconds > 0) {
        // An offer lasts a day, so a countdown would only hurry the person.
        if (!offer) setChildren(countdown, icon("clock"), say("Expires in {time}", { time }));
        setTimeout(tick, offer ? seconds * 1000 : 1000);
      } else {
        buttons.remove();
        // It may have been decided on another device, which this tab has not heard of yet.
        setChildren(countdown, say("This has expired."));
      }
    };
    tick();
    announce(headline);
    return card;
  }
}
