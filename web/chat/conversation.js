// A conversation's messages, turns and confirmations. A turn keeps running while another page is shown.

import { get, streamTurn } from "../api.js";
import { h, setChildren } from "../dom.js";
import { appEvents, clearErasedData, refreshPerson } from "../state.js";
import { say } from "../strings.js";
import { announce, button, errorMessage } from "../widgets.js";
import { Composer } from "./composer.js";
import { ConfirmationCards } from "./confirmations.js";
import { Reply, userMessage, voiceTranscript } from "./messages.js";
import { renderMessages, saveLocalTurn } from "./transcript.js";

const PAGE_SIZE = 60;
const NEAR_BOTTOM_PX = 80;

export class Conversation {
  /** @type {string | null} */
  title = null;
  /** The position of the newest stored message. */
  position = 0;
  log = h("div", { class: "log" });
  #earlier = h("div", { class: "earlier" });
  /** @type {string | null} */
  #earlierOffset = null;
  #sticksToBottom = true;
  #lastScrollTop = 0;
  #lastReminderPosition = 0;
  /** @type {AbortController | undefined} */
  #runningTurn;
  /** @type {HTMLElement | undefined} */
  #heading;
  #isDiscarded = false;
  #turnQueue = Promise.resolve();
  #cards;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#cards = new ConfirmationCards(id, (outcome, erased) => this.#onDecided(outcome, erased));
    this.composer = new Composer(id, { send: this.send.bind(this), stop: () => this.#runningTurn?.abort() });
    this.column = h("div", { class: "column" }, this.#earlier, this.log, this.#cards.node);
    this.scroller = h(
      "div",
      { class: "scroller", tabindex: 0, onscroll: () => this.#onScroll() },
      this.column,
    );
    new ResizeObserver(() => this.#sticksToBottom && this.scrollToBottom()).observe(this.column);
  }

  get isBusy() {
    return Boolean(this.#runningTurn);
  }

  async load() {
    const [nodes] = await Promise.all([this.#loadPage(""), this.#cards.refresh()]);
    setChildren(this.log, nodes);
  }

  /** @param {import("../reminders.js").DueReminder} reminder It may have been stored during a turn. */
  async showReminder({ position, lastPosition }) {
    if (this.isBusy) return;
    const isShown =
      position === this.#lastReminderPosition || this.log.querySelector(`[data-position="${position}"]`);
    if (!isShown || this.position < lastPosition) {
      const nodes = await this.#loadPage("");
      if (this.isBusy) return;
      setChildren(this.log, nodes);
    }
    this.#lastReminderPosition = position;
  }

  /** @param {HTMLElement} [heading] It shows the first user message if the conversation has no title. */
  showTitleIn(heading = this.#heading) {
    this.#heading = heading;
    const first = !this.#earlierOffset && this.log.querySelector(".question p")?.textContent?.slice(0, 120);
    if (heading) heading.textContent = this.title || first || say("Chat");
  }

  discard() {
    this.#isDiscarded = true;
    this.#runningTurn?.abort();
  }

  scrollToBottom() {
    this.#sticksToBottom = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** @param {number} position */
  async scrollToMessage(position) {
    const find = () => this.log.querySelector(`[data-position="${position}"]`);
    while (!find() && this.#earlierOffset) await this.#loadEarlier();
    this.#sticksToBottom = false;
    find()?.classList.add("found");
    find()?.scrollIntoView({ block: "center" });
  }

  /** @param {string} text */
  send(text, /** @type {File[]} */ files = []) {
    return this.run({ text }, text, files);
  }

  /**
   * Queues a turn, which starts when the earlier turns have ended.
   * @param {Record<string, unknown>} body
   */
  run(body, typed = "", /** @type {File[]} */ files = []) {
    const start = () => (this.#isDiscarded ? undefined : this.#run(body, typed, files));
    this.#turnQueue = this.#turnQueue.then(start);
    return this.#turnQueue;
  }

  /**
   * @param {Record<string, unknown>} body
   * @param {string} typed
   * @param {File[]} files
   */
  async #run(body, typed, files) {
    this.#runningTurn = new AbortController();
    const [{ signal }, reply] = [this.#runningTurn, new Reply()];
    const userNodes = typed || files.length ? [userMessage(typed, files)] : [];
    reply.node.ariaBusy = "true";
    this.log.append(...userNodes, reply.node);
    this.composer.setBusy(true);
    this.scrollToBottom();
    let wasAccepted = false;
    try {
      const events = await streamTurn({ ...body, conversationId: this.id }, signal, files);
      wasAccepted = true;
      for await (const event of events)
        if (event.type === "transcript") userNodes[0]?.append(voiceTranscript(event.text ?? ""));
        else reply.apply(event);
    } catch (error) {
      if (signal.aborted && (wasAccepted || !this.#isDiscarded))
        reply.apply({ type: "final", interrupted: true });
      else if (wasAccepted || !userNodes.length) reply.apply({ type: "error", message: errorMessage(error) });
      else {
        for (const node of [...userNodes, reply.node]) node.remove();
        this.composer.restoreDraft(typed, files, errorMessage(error));
      }
    }
    const retry = userNodes.length ? () => this.run(body, typed, files) : undefined;
    if (reply.node.parentNode && !this.#isDiscarded) await this.#finish(reply, typed, signal.aborted, retry);
    this.#runningTurn = undefined;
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
    const advisorNotes = messages.filter((each) => last && each.position > last.position).length;
    this.position = messages.at(-1)?.position ?? before;
    // New messages may come from another tab. Most commands store none, so a command needs a stricter match.
    const isFromThisTurn = (/** @type {import("../types.js").Message} */ each) =>
      each.position > before &&
      (!typed.startsWith("/") ||
        each.aside === "model" ||
        (each.role === "user" && typed.endsWith(each.content)));
    const isStored = messages.some(isFromThisTurn);
    // The server stores a stopped answer's partial text shortly after the connection closes.
    const willBeStored = isStored && wasStopped && last?.role === "user" && reply.text !== "";
    this.position += Number(willBeStored);
    const hasAnswer = willBeStored || (isStored && last?.role === "assistant");
    const unstored = hasAnswer ? undefined : { typed: isStored ? "" : typed, text: reply.text };
    if (latest && !this.#isDiscarded)
      saveLocalTurn(this.id, {
        position: this.position - (hasAnswer ? advisorNotes : 0),
        events: reply.savedEvents,
        unstored,
      });
    this.showTitleIn();
    announce(reply.node.querySelector(".prose")?.textContent ?? "");
    appEvents.dispatchEvent(new Event("conversations"));
    if (erased) clearErasedData();
    refreshPerson().catch(() => {}); // A failure is ignored, because the next request will report it.
  }

  /**
   * @param {import("./confirmations.js").Outcome} outcome
   * @param {boolean} erased
   */
  async #onDecided({ resolved, text = "", resume }, erased) {
    this.composer.input.focus();
    if (erased) return clearErasedData();
    if (resume) return this.run({ resume: true });
    const reply = new Reply();
    reply.setText(
      resolved ? text : say("That confirmation is not valid here. It may have expired or been used."),
    );
    this.log.append(reply.node);
    await this.#finish(reply, "");
  }

  /** @param {string} offset */
  async #loadPage(offset) {
    const { title, messages, nextOffset } = await get("conversation", {
      id: this.id,
      from: "end",
      limit: PAGE_SIZE,
      offset,
    });
    [this.title, this.#earlierOffset] = [title, nextOffset];
    if (!offset) this.position = messages.at(-1)?.position ?? 0;
    const more =
      nextOffset &&
      button(say("Show earlier messages"), () => this.#loadEarlier(), { class: "button quiet" });
    setChildren(this.#earlier, more);
    const retry = (/** @type {string} */ text) => this.send(text);
    return renderMessages(this.id, messages, { isFirstPage: !nextOffset, isLastPage: !offset, retry });
  }

  async #loadEarlier() {
    const nodes = await this.#loadPage(this.#earlierOffset ?? "");
    const fromBottom = this.scroller.scrollHeight - this.scroller.scrollTop;
    this.log.prepend(...nodes);
    this.scroller.scrollTop = this.scroller.scrollHeight - fromBottom;
  }

  /** Only scrolling up turns auto-scroll off, because streamed text also moves the bottom out of view. */
  #onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const isNear = scrollHeight - scrollTop - clientHeight < NEAR_BOTTOM_PX;
    this.#sticksToBottom = isNear || (this.#sticksToBottom && scrollTop >= this.#lastScrollTop);
    this.#lastScrollTop = scrollTop;
  }
}
