// Confirmation cards. They are drawn from the server's list, so a reload or another device shows the same.

import { call, get, now } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { say } from "../strings.js";
import { announce, button } from "../widgets.js";

/** @typedef {import("../types.js").Confirmation} Confirmation */
/** @typedef {{resolved: boolean, text?: string, resume?: boolean}} Outcome */

export class Cards {
  node = h("div", { class: "cards" });
  /** @type {Map<string, HTMLElement>} */
  #shown = new Map();
  #conversationId;
  #settled;

  /**
   * @param {string} conversationId
   * @param {(outcome: Outcome, erased: boolean) => Promise<void>} settled
   */
  constructor(conversationId, settled) {
    this.#conversationId = conversationId;
    this.#settled = settled;
  }

  /** Resolves to whether an erasure has stopped waiting. */
  async refresh() {
    /** @type {{pending: Confirmation[]}} */
    const { pending } = await get("confirmations");
    const here = pending.filter(
      (each) => each.channel === "http" && each.conversationId === this.#conversationId,
    );
    const before = this.#shown;
    this.#shown = new Map(here.map((each) => [each.id, before.get(each.id) ?? this.#card(each)]));
    const gone = [...before].filter(([id]) => !this.#shown.has(id)).map(([, card]) => card);
    for (const card of gone) card.remove();
    for (const card of this.#shown.values()) if (!card.parentNode) this.node.append(card);
    return gone.some((card) => card.classList.contains("erases"));
  }

  /** @param {Confirmation} confirmation */
  #card({ id, summary, choices, expiresAt, erases }) {
    const [headline = "", ...details] = summary.split("\n");
    const decide = async (/** @type {{choice?: number, decline?: boolean}} */ decision) => {
      buttons.disabled = true;
      try {
        const outcome = await call("POST", "confirm", { id, ...decision });
        this.#shown.delete(id);
        card.remove();
        await this.#settled(outcome, erases && !decision.decline && outcome.resolved);
      } finally {
        buttons.disabled = false;
      }
    };
    const first = erases ? "button danger" : "button primary";
    const buttons = h(
      "fieldset",
      { class: "row" },
      choices.map(({ label }, choice) =>
        button(label || say("Confirm"), () => decide({ choice }), { class: choice ? "button" : first }),
      ),
      button(say("Decline"), () => decide({ decline: true }), { class: "button quiet" }),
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
      const seconds = Math.ceil((expiresAt - now()) / 1000);
      const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      if (seconds > 0) {
        fill(countdown, icon("clock"), say("Expires in {time}", { time }));
        setTimeout(tick, 1000);
      } else {
        buttons.remove();
        fill(countdown, say("This has expired, and nothing was done. Ask again if you still want it."));
      }
    };
    tick();
    announce(headline);
    return card;
  }
}
