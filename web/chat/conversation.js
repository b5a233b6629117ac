// One conversation: its messages, its turns and its confirmations. A turn goes on while another page is shown.

import { get, turn } from "../api.js";
import { fill, h } from "../dom.js";
import { changes, forgetCopies, refreshPerson } from "../state.js";
import { say } from "../strings.js";
import { announce, button, messageOf } from "../widgets.js";
import { Composer } from "./composer.js";
import { Cards } from "./confirmations.js";
import { heard, question, Reply } from "./messages.js";
import { drawMessages, keepExtra } from "./transcript.js";

const PAGE = 60;
const NEAR_THE_END_PX = 80;

export class Conversation {
  /** @type {string | null} */
  title = null;
  /** The position of the newest stored message. */
  position = 0;
  log = h("div", { class: "log" });
  #earlier = h("div", { class: "earlier" });
  /** @type {string | null} */
  #earlierOffset = null;
  #followsTheEnd = true;
  #lastTop = 0;
  #lastArrival = 0;
  /** @type {AbortController | undefined} */
  #running;
  /** @type {HTMLElement | undefined} */
  #heading;
  #isDiscarded = false;
  #turns = Promise.resolve();
  #cards;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#cards = new Cards(id, (outcome, erased) => this.#settled(outcome, erased));
    this.composer = new Composer(id, { send: this.send.bind(this), stop: () => this.#running?.abort() });
    this.column = h("div", { class: "column" }, this.#earlier, this.log, this.#cards.node);
    this.scroller = h(
      "div",
      { class: "scroller", tabindex: 0, onscroll: () => this.#scrolled() },
      this.column,
    );
    new ResizeObserver(() => this.#followsTheEnd && this.showTheEnd()).observe(this.column);
  }

  get isBusy() {
    return Boolean(this.#running);
  }

  async load() {
    const [nodes] = await Promise.all([this.#page(""), this.#cards.refresh()]);
    fill(this.log, nodes);
  }

  /** @param {import("../reminders.js").Arrival} arrival It may have come in the middle of a turn. */
  async catchUp({ position, lastPosition }) {
    if (this.isBusy) return;
    const isShown = position === this.#lastArrival || this.log.querySelector(`[data-position="${position}"]`);
    if (!isShown || this.position < lastPosition) {
      const nodes = await this.#page("");
      if (this.isBusy) return;
      fill(this.log, nodes);
    }
    this.#lastArrival = position;
  }

  /** @param {HTMLElement} [heading] With no title, a conversation goes by its first question. */
  showNameIn(heading = this.#heading) {
    this.#heading = heading;
    const first = !this.#earlierOffset && this.log.querySelector(".question p")?.textContent?.slice(0, 120);
    if (heading) heading.textContent = this.title || first || say("Chat");
  }

  discard() {
    this.#isDiscarded = true;
    this.#running?.abort();
  }

  showTheEnd() {
    this.#followsTheEnd = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** @param {number} position */
  async reveal(position) {
    const find = () => this.log.querySelector(`[data-position="${position}"]`);
    while (!find() && this.#earlierOffset) await this.#loadEarlier();
    this.#followsTheEnd = false;
    find()?.classList.add("found");
    find()?.scrollIntoView({ block: "center" });
  }

  /** @param {string} text */
  send(text, /** @type {File[]} */ files = []) {
    return this.run({ text }, text, files);
  }

  /**
   * After any turn that is running.
   * @param {Record<string, unknown>} body
   */
  run(body, typed = "", /** @type {File[]} */ files = []) {
    this.#turns = this.#turns.then(() => (this.#isDiscarded ? undefined : this.#run(body, typed, files)));
    return this.#turns;
  }

  /**
   * @param {Record<string, unknown>} body
   * @param {string} typed
   * @param {File[]} files
   */
  async #run(body, typed, files) {
    this.#running = new AbortController();
    const [{ signal }, reply] = [this.#running, new Reply()];
    const asked = typed || files.length ? [question(typed, files)] : [];
    reply.node.ariaBusy = "true";
    this.log.append(...asked, reply.node);
    this.composer.setBusy(true);
    this.showTheEnd();
    let hasArrived = false;
    try {
      const events = await turn({ ...body, conversationId: this.id }, signal, files);
      hasArrived = true;
      for await (const event of events)
        if (event.type === "transcript") asked[0]?.append(heard(event.text ?? ""));
        else reply.apply(event);
    } catch (error) {
      if (signal.aborted && (hasArrived || !this.#isDiscarded))
        reply.apply({ type: "final", interrupted: true });
      else if (hasArrived || !asked.length) reply.apply({ type: "error", message: messageOf(error) });
      else {
        for (const node of [...asked, reply.node]) node.remove();
        this.composer.giveBack(typed, files, messageOf(error));
      }
    }
    const retry = asked.length ? () => this.run(body, typed, files) : undefined;
    if (reply.node.parentNode && !this.#isDiscarded) await this.#finish(reply, typed, signal.aborted, retry);
    this.#running = undefined;
    this.composer.setBusy(false);
  }

  /**
   * @param {Reply} reply
   * @param {string} typed
   * @param {() => unknown} [retry]
   */
  async #finish(reply, typed, wasStopped = false, retry = undefined) {
    const before = this.position;
    const [latest, erased] = await Promise.all([
      get("conversation", { id: this.id, from: "end", limit: 8 }).catch(() => undefined),
      this.#cards.refresh().catch(() => false),
      reply.finish(retry),
    ]);
    /** @type {import("../types.js").Message[]} */
    const messages = latest?.messages ?? [];
    const last = messages.findLast((each) => each.aside !== "advisor");
    const notes = messages.filter((each) => last && each.position > last.position).length;
    this.position = messages.at(-1)?.position ?? before;
    // Another tab may have added messages, but a command is never among them.
    const isOwn = (/** @type {import("../types.js").Message} */ each) =>
      each.position > before &&
      (!typed.startsWith("/") ||
        each.aside === "model" ||
        (each.role === "user" && typed.endsWith(each.content)));
    const isStored = messages.some(isOwn);
    // What there was of a stopped answer is stored a moment after its connection closes.
    const isAboutToBe = isStored && wasStopped && last?.role === "user" && reply.text !== "";
    this.position += Number(isAboutToBe);
    const hasAnswer = isAboutToBe || (isStored && last?.role === "assistant");
    const unstored = hasAnswer ? undefined : { typed: isStored ? "" : typed, text: reply.text };
    if (latest && !this.#isDiscarded)
      keepExtra(this.id, {
        position: this.position - (hasAnswer ? notes : 0),
        events: reply.extras,
        unstored,
      });
    this.showNameIn();
    announce(reply.node.querySelector(".prose")?.textContent ?? "");
    changes.dispatchEvent(new Event("conversations"));
    if (erased) forgetCopies();
    refreshPerson().catch(() => {}); // the next request will say what is wrong
  }

  /**
   * @param {import("./confirmations.js").Outcome} outcome
   * @param {boolean} erased
   */
  async #settled({ resolved, text = "", resume }, erased) {
    this.composer.input.focus();
    if (erased) return forgetCopies();
    if (resume) return this.run({ resume: true });
    const reply = new Reply();
    reply.write(
      resolved ? text : say("That confirmation is not valid here. It may have expired or been used."),
    );
    this.log.append(reply.node);
    await this.#finish(reply, "");
  }

  /** @param {string} offset */
  async #page(offset) {
    const { title, messages, nextOffset } = await get("conversation", {
      id: this.id,
      from: "end",
      limit: PAGE,
      offset,
    });
    [this.title, this.#earlierOffset] = [title, nextOffset];
    if (!offset) this.position = messages.at(-1)?.position ?? 0;
    const more =
      nextOffset &&
      button(say("Show earlier messages"), () => this.#loadEarlier(), { class: "button quiet" });
    fill(this.#earlier, more);
    const retry = (/** @type {string} */ text) => this.send(text);
    return drawMessages(this.id, messages, { isFirstPage: !nextOffset, isLastPage: !offset, retry });
  }

  async #loadEarlier() {
    const nodes = await this.#page(this.#earlierOffset ?? "");
    const fromTheEnd = this.scroller.scrollHeight - this.scroller.scrollTop;
    this.log.prepend(...nodes);
    this.scroller.scrollTop = this.scroller.scrollHeight - fromTheEnd;
  }

  /** Only scrolling up lets go of the end: growing text also moves it away. */
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const isNear = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
    this.#followsTheEnd = isNear || (this.#followsTheEnd && scrollTop >= this.#lastTop);
    this.#lastTop = scrollTop;
  }
}
