// Draws a conversation's items. One that is unchanged keeps its node, and with it the focus and the selection.

import { h, syncChildren } from "../dom.js";
import { say } from "../strings.js";
import { button } from "../widgets.js";
import { mutedRow, Reply, userMessage } from "./messages.js";
import { returnToDraft } from "./outbox.js";

/** @typedef {import("./transcript.js").Item} Item */
/**
 * @typedef {object} Extras
 * @property {Set<string>} waiting The ids of the confirmations that can still be decided.
 * @property {string} [problem] Why the unsent messages have not gone yet.
 * @property {(question: Item) => (() => unknown) | undefined} retryFor
 */

export class MessageLog {
  node = h("div", { class: "log" });
  /** @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  /** @type {Map<string, Reply>} */
  #replies = new Map();
  #conversationId;

  /** @param {string} conversationId */
  constructor(conversationId) {
    this.#conversationId = conversationId;
  }

  /**
   * Resolves once every answer's Markdown has been rendered.
   * @param {Item[]} items
   * @param {Extras} extras
   */
  async show(items, { waiting, problem, retryFor }) {
    const [oldNodes, oldReplies] = [this.#nodes, this.#replies];
    [this.#nodes, this.#replies] = [new Map(), new Map()];
    const lastAnswer = items.findLast((each) => each.kind !== "aside");
    const nodes = items.map((item, index) => {
      if (item.kind !== "answer") {
        const key = JSON.stringify([
          item.messageId ?? item.position,
          item.text,
          item.files,
          item.outgoing && problem,
        ]);
        this.#nodes.set(key, oldNodes.get(key) ?? plainItem(item, problem));
        return withPosition(/** @type {HTMLElement} */ (this.#nodes.get(key)), item.position);
      }
      const key = item.messageId ?? JSON.stringify([item.position, item.text]);
      const known = oldReplies.get(key);
      const reply = known && (item.isRunning || known.hasEnded) ? known : this.#newReply(item);
      const question = items[index - 1];
      const mayRetry = item === lastAnswer && !item.isRunning && question?.kind === "question";
      reply.update(waiting, mayRetry ? retryFor(question) : undefined);
      this.#replies.set(key, reply);
      return withPosition(reply.node, item.text ? item.position : undefined);
    });
    syncChildren(this.node, nodes);
    await Promise.all([...this.#replies.values()].map((each) => each.rendered()));
  }

  /**
   * Returns an empty reply for a turn whose stream begins, in place of what an earlier connection brought.
   * @param {string} messageId
   */
  beginReply(messageId) {
    const reply = new Reply(this.#conversationId, messageId);
    this.#replies.get(messageId)?.node.replaceWith(reply.node);
    this.#replies.set(messageId, reply);
    return reply;
  }

  /** @param {string} messageId */
  replyTo(messageId) {
    return this.#replies.get(messageId);
  }

  /** @param {Item} item */
  #newReply({ messageId, text, events = [], isRunning }) {
    const reply = new Reply(this.#conversationId, messageId);
    if (!isRunning) reply.replay(events, text);
    return reply;
  }
}

/**
 * @param {Item} item
 * @param {string} [problem]
 */
function plainItem({ kind, text, files = [], outgoing }, problem) {
  if (kind === "aside") return mutedRow(text);
  const node = text || files.length ? userMessage(text, files) : h("div", { hidden: !problem });
  if (!(outgoing && problem)) return node;
  // A pressed button cannot be taken back, since the server may have acted on it already.
  const cancel =
    !outgoing.body.decision &&
    button(say("Do not send"), () => returnToDraft(outgoing), { class: "button quiet" });
  // The rest of the error is advice to try again, which happens by itself here.
  const [cause] = problem.split(/(?<=\.) /);
  const note = h(
    "p",
    { class: "note", role: "status" },
    cause,
    " ",
    say("This will be sent as soon as it can be."),
  );
  node.append(h("div", { class: "unsent" }, note, cancel));
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {number} [position]
 */
function withPosition(node, position) {
  if (position) node.dataset.position = String(position);
  return node;
}
