// Routes are in the URL fragment, so the server serves a single page and never sees them.

/** @returns {import("./types.js").Route} */
export function currentRoute() {
  const { pathname, searchParams } = new URL(location.hash.replace(/^#\/*/, "/"), location.origin);
  return { path: pathname.split("/").filter(Boolean).map(safeDecode), query: searchParams };
}

/**
 * @param {string[]} path
 * @param {Record<string, string>} [query]
 */
export function href(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${path.map(encodeURIComponent).join("/")}${search && "?"}${search}`;
}

/**
 * @param {string} id
 * @param {Record<string, string>} [query]
 */
export function recordHref(id, query) {
  return href(["memory", "record", id], query);
}

/**
 * Leaves the current page at once, so that it does not ask again for something that was just deleted.
 * @param {string} address
 */
export function navigate(address) {
  const oldURL = location.href;
  if (location.hash !== address) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange", { oldURL }));
}

/** Renders the current route again. */
export function reloadRoute() {
  navigate(location.hash);
}

/**
 * Changes the URL without rendering, so that a reload or the back button returns to the same view.
 * @param {string} address
 */
export function replaceUrl(address) {
  history.replaceState(null, "", location.pathname + address);
}

/** @param {string} part */
function safeDecode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
