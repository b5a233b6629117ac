// One conversation on screen. The server holds its state, so every tab and every reload shows the same.

import { get } from "../api.js";
import { h } from "../dom.js";
import { Subscription } from "../store.js";
import { say } from "../strings.js";
import { unsentEvents, unsentFiles } from "../unsent.js";
import { button } from "../widgets.js";
import { Composer } from "./composer.js";
import { ConfirmationCards } from "./confirmations.js";
import { drafts } from "./drafts.js";
import { MessageLog } from "./message-log.js";
import { enqueue, outbox, outboxEvents, sendingProblems } from "./outbox.js";
import { arrange } from "./transcript.js";
import { TurnFollower } from "./turn-follower.js";

/** @typedef {import("../types.js").Turn} Turn */
/** @typedef {import("../types.js").Message} Message */
/**
 * @typedef {object} Stored
 * @property {string | null} title
 * @property {Message[]} messages
 * @property {string | null} nextOffset
 * @property {Turn[]} turns
 * @property {import("../types.js").Confirmation[]} pending
 * @property {number} revision It changes when older messages do, as after an erasure.
 */

const PAGE_SIZE = 60;
const NEAR_BOTTOM_PX = 80;
const MAX_TITLE_CHARS = 100;

export class Conversation {
  heading = h("h1", { dir: "auto" });
  /** The title, or else the first words. */
  name = "";
  /** @type {Stored} */
  #stored = { title: null, messages: [], nextOffset: null, turns: [], pending: [], revision: 0 };
  /** @type {Map<string, Turn>} The server has accepted these, but they may be newer than `#stored`. */
  #justSent = new Map();
  /** @type {{messageId: string, files: File[]} | undefined} The server keeps no file that it could not read. */
  #lastUpload;
  #sticksToBottom = true;
  #lastScrollTop = 0;
  #subscription = new Subscription((read) => this.#load(read));
  #earlier = button(say("Show earlier messages"), () => this.#loadEarlier(), {
    class: "button quiet earlier",
  });
  #signal;
  #log;
  #cards;
  #follower;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    this.id = id;
    this.#signal = signal;
    this.#log = new MessageLog(id);
    this.#cards = new ConfirmationCards((decision) => this.#decide(decision));
    this.#follower = new TurnFollower(id, this.#log, () => this.#render());
    const stop = () => this.#follower.stop();
    this.composer = new Composer(id, { send: (body, files) => this.send(body, files), stop }, signal);
    this.column = h("div", { class: "column" }, this.#earlier, this.#log.node, this.#cards.node);
    const onscroll = () => this.#onScroll();
    this.scroller = h("div", { class: "scroller", tabindex: 0, onscroll }, this.column);
    new ResizeObserver(() => this.#sticksToBottom && this.scrollToBottom()).observe(this.column);
  }

  get title() {
    return this.#stored.title;
  }

  /** Shows the conversation, and keeps it current until the signal is aborted. */
  async open() {
    const options = { signal: this.#signal };
    const onUnsentChange = (/** @type {any} */ { detail }) => detail.startsWith("outbox.") && this.#render();
    unsentEvents.addEventListener("change", onUnsentChange, options);
    outboxEvents.addEventListener("problem", () => this.#render(), options);
    outboxEvents.addEventListener("sent", (/** @type {any} */ { detail }) => this.#onSent(detail), options);
    this.#signal.addEventListener("abort", () => this.#follower.follow());
    await this.#subscription.load();
    this.#subscription.open(this.#signal);
  }

  /**
   * @param {import("./outbox.js").Body} body
   * @param {import("../unsent.js").UnsentFile[]} [files]
   */
  send(body, files) {
    enqueue(this.id, body, files);
    this.scrollToBottom();
  }

  scrollToBottom() {
    this.#sticksToBottom = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** @param {number} position */
  async scrollToMessage(position) {
    const find = () => this.#log.node.querySelector(`[data-position="${position}"]`);
    while (!find() && this.#stored.nextOffset) await this.#loadEarlier();
    this.#sticksToBottom = false;
    find()?.classList.add("found");
    find()?.scrollIntoView({ block: "center" });
  }

  /** @param {import("../store.js").Read} read */
  async #load(read) {
    const sentBefore = [...this.#justSent.keys()];
    /** @type {Stored} */
    const latest = await read("conversation", { id: this.id, from: "end", limit: PAGE_SIZE, turns: "true" });
    const { messages, nextOffset, revision } = this.#stored;
    const overlap = messages.findIndex((each) => each.position === latest.messages[0]?.position);
    const keepsEarlier = overlap > 0 && revision === latest.revision;
    const earlier = keepsEarlier
      ? { messages: [...messages.slice(0, overlap), ...latest.messages], nextOffset }
      : {};
    this.#stored = { ...latest, ...earlier };
    for (const messageId of sentBefore) this.#justSent.delete(messageId);
    await this.#render();
  }

  async #loadEarlier() {
    const { nextOffset: offset } = this.#stored;
    const page = await get("conversation", {
      id: this.id,
      from: "end",
      limit: PAGE_SIZE,
      offset: offset ?? "",
    });
    if (offset !== this.#stored.nextOffset) return;
    const fromBottom = this.scroller.scrollHeight - this.scroller.scrollTop;
    const messages = [...page.messages, ...this.#stored.messages];
    this.#stored = { ...this.#stored, messages, nextOffset: page.nextOffset };
    await this.#render();
    this.scroller.scrollTop = this.scroller.scrollHeight - fromBottom;
  }

  #render() {
    if (this.#signal.aborted) return;
    const { title, messages, nextOffset, pending } = this.#stored;
    const known = new Set(this.#stored.turns.map((each) => each.messageId));
    const turns = [
      ...this.#stored.turns,
      ...[...this.#justSent.values()].filter((each) => !known.has(each.messageId)),
    ];
    const [unsent, problem] = [outbox(this.id), sendingProblems.get(this.id)];
    const unfinished = turns.filter((each) => each.state !== "done");
    const deciding = [
      ...unfinished.map((each) => each.decides),
      ...unsent.map((each) => each.body.decision?.id),
    ];
    const undecided = pending.filter(({ id }) => !deciding.includes(id));
    const isBusy = unfinished.length > 0 || (unsent.length > 0 && !problem);

    // A message that was taken back may have reached the server all the same.
    const takenBack = drafts.get(this.id).messageId;
    if (turns.some((each) => each.messageId === takenBack)) drafts.set(this.id, { text: "", files: [] });
    this.#follower.follow(unfinished[0]?.messageId);
    if (!isBusy) this.#follower.cancelStop();
    const withHeard = turns.map((each) =>
      each === unfinished[0] ? { ...each, events: this.#follower.heard } : each,
    );
    const items = arrange({ messages, turns: withHeard, unsent, isFromStart: !nextOffset });
    const first = nextOffset ? undefined : items.find((each) => each.kind === "question");
    this.name =
      title ?? (first?.text || first?.files?.[0]?.name || "").replace(/\s+/g, " ").slice(0, MAX_TITLE_CHARS);
    this.heading.textContent = this.name || say("Chat");
    this.#earlier.hidden = !nextOffset;
    this.#cards.show(undecided, [messages.at(-1)?.position, turns.at(-1)?.messageId].join());
    this.composer.setBusy(isBusy);
    const waiting = new Set(undecided.map(({ id }) => id));
    // Asking again while a card waits would make a second card for the same action.
    const mayRetry = !undecided.some((each) => !each.offer);
    const retryFor = (/** @type {import("./transcript.js").Item} */ question) =>
      mayRetry ? this.#retryFor(question) : undefined;
    return this.#log.show(items, { waiting, problem, retryFor });
  }

  /** @param {{outgoing: import("./outbox.js").Outgoing, files: File[]}} sent */
  #onSent({ outgoing: { body }, files }) {
    const { conversationId, messageId, text, decision } = body;
    if (conversationId !== this.id) return;
    const names = files.map(({ name }) => name);
    this.#justSent.set(messageId, { messageId, state: "waiting", text, files: names, decides: decision?.id });
    if (files.length) this.#lastUpload = { messageId, files };
    this.#subscription.markStale();
  }

  /** @param {import("./transcript.js").Item} question */
  #retryFor({ messageId, text }) {
    const files = messageId && this.#lastUpload?.messageId === messageId ? this.#lastUpload.files : [];
    // A command has done its work, and sending it again would do that twice.
    if (!(text || files.length) || /^\/\w+(\s|$)/.test(text)) return undefined;
    return () => {
      this.composer.focus();
      this.send({ text }, files.map(unsentFiles.add));
    };
  }

  /** @param {import("./outbox.js").Decision} decision */
  #decide(decision) {
    // Two tabs that press a button of the same card make the same id, so only the first counts.
    const attempts = this.#stored.turns.filter((each) => each.messageId.startsWith(`decide-${decision.id}-`));
    this.composer.focus();
    this.send({ decision, messageId: `decide-${decision.id}-${attempts.length}` });
  }

  /** Only scrolling up turns auto-scroll off, because streamed text also moves the bottom out of view. */
  #onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const isNear = scrollHeight - scrollTop - clientHeight < NEAR_BOTTOM_PX;
    this.#sticksToBottom = isNear || (this.#sticksToBottom && scrollTop >= this.#lastScrollTop);
    this.#lastScrollTop = scrollTop;
  }
}
