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

/**
 * Tells whether the same request may succeed later.
 * @param {unknown} error
 */
export function isTemporary(error) {
  return error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export function hasStatus(error, status) {
  return error instanceof ApiError && error.status === status;
}

/**
 * @typedef {object} RequestOptions
 * @property {AbortSignal} [signal]
 * @property {string | null} [version] The version that a write may replace, or null if it must replace nothing.
 */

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
 * Resolves to the response's JSON. If the response has an ETag, that is added as `version`.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {RequestOptions} [options]
 * @returns {Promise<any>}
 */
export async function requestJson(method, path, body, options) {
  const response = await request(method, path, body, options);
  const [json, version] = [await response.json().catch(throwUnreachable), response.headers.get("ETag")];
  return version ? { ...json, version } : json;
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
 * @param {RequestOptions} [options]
 */
export async function request(method, path, body, { signal, version } = {}) {
  const sentToken = token.get();
  const headers = headersWith(sentToken);
  if (version !== undefined) headers.set(version ? "If-Match" : "If-None-Match", version ?? "*");
  const isRaw = body instanceof FormData || body instanceof Blob;
  const json = body && !isRaw ? JSON.stringify(body) : undefined;
  if (json) headers.set("Content-Type", "application/json");
  const options = { method, headers, signal, body: isRaw ? body : json };
  const response = await fetch(path, options).catch(throwUnreachable);
  const offsetMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  clockOffsetMs = Math.abs(offsetMs) > 5000 ? offsetMs : 0;
  if (response.ok) return response;
  throw await errorOf(response, sentToken);
}

/**
 * Posts a file, and resolves to a response that streams. Unlike `fetch`, it tells how much has been sent.
 * @param {string} path
 * @param {Blob} file
 * @param {(sent: number) => void} onSent
 * @param {AbortSignal} signal
 */
export async function postFile(path, file, onSent, signal) {
  const [xhr, sentToken] = [new XMLHttpRequest(), token.get()];
  xhr.open("POST", path);
  for (const [name, value] of headersWith(sentToken)) xhr.setRequestHeader(name, value);
  xhr.upload.addEventListener("progress", ({ loaded }) => onSent(loaded));
  signal.addEventListener("abort", () => xhr.abort());
  let received = 0;
  const text = new ReadableStream({
    start(stream) {
      const passOn = () => {
        stream.enqueue(xhr.responseText.slice(received));
        received = xhr.responseText.length;
      };
      xhr.addEventListener("progress", passOn);
      xhr.addEventListener("load", passOn);
      xhr.addEventListener("loadend", () => stream.close());
    },
  });
  await new Promise((resolve) => {
    xhr.addEventListener("readystatechange", resolve, { once: true });
    xhr.addEventListener("loadend", resolve);
    xhr.send(file);
  });
  if (!xhr.status) throwUnreachable();
  const language = xhr.getResponseHeader("Content-Language");
  const response = new Response(text.pipeThrough(new TextEncoderStream()), {
    status: xhr.status,
    headers: language ? { "Content-Language": language } : {},
  });
  if (response.ok) return response;
  throw await errorOf(response, sentToken);
}

/** @param {string | null} sentToken */
function headersWith(sentToken) {
  const headers = new Headers({ "X-Time-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone });
  if (sentToken) headers.set("Authorization", `Bearer ${sentToken}`);
  return headers;
}

/**
 * @param {Response} response
 * @param {string | null} sentToken
 */
async function errorOf(response, sentToken) {
  if (response.status === 401) {
    if (sentToken === token.get()) authEvents.dispatchEvent(new Event("unauthorized"));
    return new ApiError(say("You are no longer signed in."), 401);
  }
  const errorBody = await response.json().catch(() => ({}));
  const isTranslated = response.headers.has("Content-Language") && errorBody.error;
  return new ApiError(
    isTranslated ? errorBody.error : statusMessage(response.status, errorBody.reason),
    response.status,
    errorBody,
  );
}

/**
 * @param {Record<string, unknown>} body
 * @param {File[]} [files]
 * @param {AbortSignal} [signal]
 */
export function postTurn(body, files = [], signal = undefined) {
  if (!files.length) return request("POST", "turn", body, { signal });
  const form = new FormData();
  for (const [name, value] of Object.entries(body)) form.append(name, String(value));
  for (const file of files) form.append("file", file);
  return request("POST", "turn/files", form, { signal });
}

/**
 * Streams a stored turn from its start. There are no events if the turn is gone.
 * @param {string} conversationId
 * @param {string} messageId
 * @param {AbortSignal} [signal]
 */
export async function followTurn(conversationId, messageId, signal) {
  const address = withQuery("turn/events", { conversationId, messageId });
  return readEvents(await request("GET", address, undefined, { signal }));
}

/**
 * Yields a turn's server-sent events until `final` or `error`. An SSE comment becomes a `status` event.
 * @param {Response} response
 * @returns {AsyncGenerator<import("./types.js").TurnEvent>}
 */
export async function* readEvents(response) {
  if (response.status === 204) return;
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ value: "", done: true }));
    if (done) throw new ApiError(say("The connection was lost before the answer was complete."), 0);
    const frames = (rest + value).split("\n\n");
    rest = frames.pop() ?? "";
    for (const frame of frames.filter((each) => each !== ": keep-alive")) {
      const comment = frame === ": started" ? "started" : "status";
      const [, type = comment, data] = /^event: (\w+)\ndata: (.*)$/s.exec(frame) ?? [];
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
