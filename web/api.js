// The client for the HTTP API. URLs are relative, so the app also works under a proxy's path prefix.

import { say } from "./strings.js";

const TOKEN_KEY = "mercury.token";

/** Fires `unauthorized` when the token is refused. */
export const authEvents = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {string} message This text is translated, so it can be shown to the user.
   * @param {number} status The HTTP status, or 0 if no response arrived.
   * @param {any} [body]
   */
  constructor(message, status, body) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

export const token = {
  key: TOKEN_KEY,
  get: () => localStorage.getItem(TOKEN_KEY),
  set: (/** @type {string} */ value) => localStorage.setItem(TOKEN_KEY, value),
  clear: () => localStorage.removeItem(TOKEN_KEY),
};

let clockOffsetMs = 0;

/** Returns the server's time, so that countdowns are correct on a device whose clock is wrong. */
export function serverNow() {
  return Date.now() + clockOffsetMs;
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 * @returns {Promise<any>}
 */
export function get(path, query = {}) {
  return requestJson("GET", withQuery(path, query));
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function requestJson(method, path, body) {
  return (await request(method, path, body)).json().catch(throwUnreachable);
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 */
export function withQuery(path, query) {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 */
export async function request(method, path, body, signal) {
  const headers = new Headers({ "X-Time-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone });
  const sentToken = token.get();
  if (sentToken) headers.set("Authorization", `Bearer ${sentToken}`);
  const json = body && !(body instanceof FormData) ? JSON.stringify(body) : undefined;
  if (json) headers.set("Content-Type", "application/json");
  const options = { method, headers, signal, body: body instanceof FormData ? body : json };
  const response = await fetch(path, options).catch(throwUnreachable);
  const offsetMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  clockOffsetMs = Math.abs(offsetMs) > 5000 ? offsetMs : 0;
  if (response.ok) return response;
  if (response.status === 401) {
    if (sentToken === token.get()) authEvents.dispatchEvent(new Event("unauthorized"));
    throw new ApiError(say("You are no longer signed in."), 401);
  }
  const errorBody = await response.json().catch(() => ({}));
  const isTranslated = response.headers.has("Content-Language") && errorBody.error;
  throw new ApiError(
    isTranslated ? errorBody.error : statusMessage(response.status, errorBody.reason),
    response.status,
    errorBody,
  );
}

/**
 * Streams a turn's server-sent events until `final` or `error`. An SSE comment becomes a `status` event.
 * @param {Record<string, unknown>} body
 * @param {AbortSignal} [signal]
 * @param {File[]} [files]
 * @returns {Promise<AsyncGenerator<import("./types.js").TurnEvent>>}
 */
export async function streamTurn(body, signal, files = []) {
  if (!files.length) return readEvents(await request("POST", "turn", body, signal));
  const form = new FormData();
  for (const [name, value] of Object.entries(body)) form.append(name, String(value));
  for (const file of files) form.append("file", file);
  return readEvents(await request("POST", "turn/files", form, signal));
}

/** @param {Response} response */
async function* readEvents(response) {
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ value: "", done: true }));
    if (done) throw new ApiError(say("The connection was lost before the answer was complete."), 0);
    const frames = (rest + value).split("\n\n");
    rest = frames.pop() ?? "";
    for (const frame of frames.filter((each) => each !== ": keep-alive")) {
      const [, type = "status", data] = /^event: (\w+)\ndata: (.*)$/s.exec(frame) ?? [];
      yield { ...(data ? JSON.parse(data) : { text: frame.slice(2) }), type };
      if (type === "final" || type === "error") return;
    }
  }
}

/** @returns {never} */
function throwUnreachable() {
  throw new ApiError(say("Mercury cannot be reached. Check your connection, and try again."), 0);
}

/**
 * @param {number} status
 * @param {string} [reason]
 */
function statusMessage(status, reason) {
  if (reason === "unavailable") return say("Mercury cannot reach its database. Try again in a moment.");
  if (status === 404) return say("That is no longer there.");
  if (status === 413) return say("That is too large to send.");
  return say("Mercury could not do that (error {status}). Try again in a moment.", { status });
}
