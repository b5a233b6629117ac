// Streams a conversation's running turn into its reply, and reconnects until the turn has ended.

import { followTurn, isTemporary } from "../api.js";
import { runCommand } from "../commands.js";
import { refreshAllTabs } from "../store.js";
import { say } from "../strings.js";
import { announce, guardAction, toast } from "../widgets.js";

const RECONNECT_MS = 1000;

export class TurnFollower {
  /** @type {import("../types.js").TurnEvent[]} What was heard in the running turn's recordings. */
  heard = [];
  /** @type {string | undefined} */
  #messageId;
  #connection = new AbortController();
  #hasStarted = false;
  #wantsStop = false;
  #conversationId;
  #log;
  #onHeard;

  /**
   * @param {string} conversationId
   * @param {import("./message-log.js").MessageLog} log
   * @param {() => unknown} onHeard
   */
  constructor(conversationId, log, onHeard) {
    this.#conversationId = conversationId;
    this.#log = log;
    this.#onHeard = onHeard;
  }

  /** @param {string} [messageId] Without one, nothing is followed. The turn itself runs on. */
  follow(messageId) {
    if (messageId === this.#messageId) return;
    this.#connection.abort();
    this.#wantsStop &&= !this.#messageId;
    [this.#messageId, this.#connection, this.#hasStarted, this.heard] = [
      messageId,
      new AbortController(),
      false,
      [],
    ];
    if (messageId) this.#run(messageId, this.#connection.signal);
  }

  /** Stops the running turn, or the next one as soon as it starts. */
  stop() {
    this.#wantsStop = !this.#hasStarted;
    if (this.#hasStarted) guardAction(() => runCommand("/stop", this.#conversationId))();
  }

  cancelStop() {
    this.#wantsStop = false;
  }

  /**
   * @param {string} messageId
   * @param {AbortSignal} signal
   */
  async #run(messageId, signal) {
    while (!signal.aborted) {
      try {
        await this.#stream(messageId, signal);
        break;
      } catch (error) {
        if (signal.aborted || !isTemporary(error)) break;
        this.#log
          .replyTo(messageId)
          ?.apply({ type: "status", text: say("Reconnecting… The answer is not lost.") });
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
    const reply = this.#log.replyTo(messageId);
    if (signal.aborted) return;
    await Promise.all([refreshAllTabs(), reply?.rendered()]);
    const text = reply?.node.querySelector(".prose")?.textContent ?? "";
    // A turn that erases its own conversation leaves no place for its answer.
    if (text && this.#log.node.isConnected && !this.#log.replyTo(messageId)) toast(text);
    else announce(text);
  }

  /**
   * @param {string} messageId
   * @param {AbortSignal} signal
   */
  async #stream(messageId, signal) {
    let reply;
    for await (const event of await followTurn(this.#conversationId, messageId, signal)) {
      if (signal.aborted) return;
      reply ??= this.#log.beginReply(messageId);
      reply.apply(event);
      this.#hasStarted = true;
      if (this.#wantsStop) this.stop();
      if (event.type !== "transcript") continue;
      this.heard.push(event);
      this.#onHeard();
    }
  }
}
