// The app's one copy of the server's data. Views read through it, and it has them redrawn when their data
// changes: after a write in any tab, on coming back online, and at an interval for changes made elsewhere.

import { ApiError, isTemporary, requestJson, withQuery } from "./api.js";

/** @typedef {(path: string, query?: Record<string, string | number>) => Promise<any>} Read */
/** @typedef {{reply: Promise<any>, fingerprint: Promise<string | undefined>}} Snapshot */

const POLL_MS = 10_000;
const READ_TIMEOUT_MS = 60_000;

const otherTabs = new BroadcastChannel("mercury");
/** @type {Map<string, Snapshot>} All views share one reply for each address, until the next refresh. */
const snapshots = new Map();
/** @type {Set<Subscription>} */
const subscriptions = new Set();

/** Runs `update`, and while open runs it again whenever something that it read has changed. */
export class Subscription {
  /** @type {Map<string, Snapshot>} */
  #used = new Map();
  #isStale = false;
  #queue = Promise.resolve();
  #update;

  /** @param {(read: Read) => Promise<unknown>} update */
  constructor(update) {
    this.#update = update;
  }

  async load() {
    /** @type {Map<string, Snapshot>} */
    const used = new Map();
    [this.#used, this.#isStale] = [used, false];
    await this.#update((path, query = {}) => {
      const address = withQuery(path, query);
      used.set(address, snapshotOf(address));
      return snapshotOf(address).reply;
    });
  }

  /** @param {AbortSignal} [signal] It closes the subscription. */
  open(signal) {
    if (signal?.aborted) return;
    signal?.addEventListener("abort", () => this.close());
    subscriptions.add(this);
    this.check();
  }

  close() {
    subscriptions.delete(this);
  }

  /** Makes the next check run `update`, even if the data is the same. */
  markStale() {
    this.#isStale = true;
    return this;
  }

  check() {
    const updateIfChanged = async () => {
      const hasChanged = subscriptions.has(this) && (this.#isStale || (await this.#hasChanged()));
      if (hasChanged && subscriptions.has(this)) await this.load();
    };
    this.#queue = this.#queue.then(updateIfChanged).catch((error) => {
      // The view keeps what it shows, and the next refresh tries again.
      this.#isStale = true;
      if (!(error instanceof ApiError)) reportError(error);
    });
    return this.#queue;
  }

  async #hasChanged() {
    const comparisons = [...this.#used].map(async ([address, before]) => {
      const now = await snapshotOf(address).fingerprint;
      return now !== undefined && now !== (await before.fingerprint);
    });
    return (await Promise.all(comparisons)).includes(true);
  }
}

/** Fetches all that is on show again, and resolves once it has been redrawn. */
export function refresh() {
  forgetReplies();
  return redrawStale();
}

export async function redrawStale() {
  await Promise.all([...subscriptions].map((each) => each.check()));
}

export function refreshAllTabs() {
  otherTabs.postMessage(null);
  return refresh();
}

export function forgetReplies() {
  snapshots.clear();
}

/**
 * Sends a change to the server. A refresh follows even if it fails, since a refusal often means stale data.
 * @type {typeof requestJson}
 */
export async function write(...request) {
  try {
    return await requestJson(...request);
  } finally {
    forgetReplies();
    // The caller first gets the chance to close its dialog, or to leave the page of what it deleted.
    setTimeout(refreshAllTabs);
  }
}

/**
 * @param {AbortSignal} signal
 * @param {() => boolean} pollsWhenHidden
 */
export function keepFresh(signal, pollsWhenHidden) {
  const timer = setInterval(() => (!document.hidden || pollsWhenHidden()) && refresh(), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  addEventListener("online", refresh, { signal });
  otherTabs.addEventListener("message", refresh, { signal });
}

/** @param {string} address */
function snapshotOf(address) {
  const known = snapshots.get(address);
  if (known) return known;
  const reply = requestJson("GET", address, undefined, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  // A reply that did not arrive has no fingerprint, so it never counts as a change.
  const fingerprint = reply.then(JSON.stringify, (error) =>
    isTemporary(error) ? undefined : `${error.status}`,
  );
  snapshots.set(address, { reply, fingerprint });
  return { reply, fingerprint };
}
