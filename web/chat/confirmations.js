// Confirmation cards come from the server's list, so they survive a reload and appear on every device.

import { get, requestJson, serverNow } from "../api.js";
import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { announce, button } from "../widgets.js";

/** @typedef {import("../types.js").Confirmation} Confirmation */
/** @typedef {{resolved: boolean, text?: string, resume?: boolean}} Outcome */

export class ConfirmationCards {
  node = h("div", { class: "cards" });
  /** @type {Map<string, HTMLElement>} */
  #cardsById = new Map();
  #conversationId;
  #onDecided;

  /**
   * @param {string} conversationId
   * @param {(outcome: Outcome, erased: boolean) => Promise<void>} onDecided
   */
  constructor(conversationId, onDecided) {
    this.#conversationId = conversationId;
    this.#onDecided = onDecided;
  }

  /** Resolves to true if a pending erasure has left the list, since its data may now be erased. */
  async refresh() {
    /** @type {{pending: Confirmation[]}} */
    const { pending } = await get("confirmations");
    const relevant = pending.filter(
      (each) => each.channel === "http" && each.conversationId === this.#conversationId,
    );
    const before = this.#cardsById;
    this.#cardsById = new Map(relevant.map((each) => [each.id, before.get(each.id) ?? this.#card(each)]));
    const removed = [...before].filter(([id]) => !this.#cardsById.has(id)).map(([, card]) => card);
    for (const card of removed) card.remove();
    for (const card of this.#cardsById.values()) if (!card.parentNode) this.node.append(card);
    return removed.some((card) => card.classList.contains("erases"));
  }

  /** @param {Confirmation} confirmation */
  #card({ id, summary, choices, expiresAt, erases, offer }) {
    const [headline = "", ...details] = summary.split("\n");
    const decide = async (/** @type {{choice?: number, decline?: boolean}} */ decision) => {
      buttons.disabled = true;
      try {
        const outcome = await requestJson("POST", "confirm", { id, ...decision });
        this.#cardsById.delete(id);
        card.remove();
        await this.#onDecided(outcome, erases && !decision.decline && outcome.resolved);
      } finally {
        buttons.disabled = false;
      }
    };
    const primaryClass = erases ? "button danger" : "button primary";
    const buttons = h(
      "fieldset",
      { class: "row" },
      choices.map(({ label }, choice) =>
        button(label || say("Confirm"), () => decide({ choice }), {
          class: choice ? "button" : primaryClass,
        }),
      ),
      button(offer ? say("No, thanks") : say("Decline"), () => decide({ decline: true }), { class: "button quiet" }),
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
        const expired = say("This has expired, and nothing was done. Ask again if you still want it.");
        setChildren(countdown, expired);
      }
    };
    tick();
    announce(headline);
    return card;
  }
}
