// Addresses of the form #/SECTION/ITEM?QUERY.

/** @typedef {{section: string, item: string, query: URLSearchParams}} Route */
/** @typedef {(route: Route, left: AbortSignal) => import("./dom.js").Content} Page */

/** @returns {Route} */
export function currentRoute() {
  const [, section, item, query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  return { section: section || "map", item: decode(item ?? ""), query: new URLSearchParams(query) };
}

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {string} section @param {string} [item] @param {Record<string, any>} [query] Empty values are left out. */
export function link(section, item = "", query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${section}${item && `/${encodeURIComponent(item)}`}${search && `?${search}`}`;
}

/** Keeps a page's choices in its address, without leaving the page. @param {Record<string, any>} changes */
export function remember(changes) {
  const { section, item, query } = currentRoute();
  history.replaceState(null, "", link(section, item, { ...Object.fromEntries(query), ...changes }));
}
