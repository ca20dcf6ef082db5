// What the hubs' accounts add up to.

/** @typedef {{node: string, region: string, up: boolean, rtt_ms: number, problem?: string}} Link */
/** @typedef {{node: string, region: string, state: string, unready?: boolean, version?: string, services: number, connections: number, links: Link[]}} Hub */
/** @typedef {{name: string, hubs: Hub[], services: number, label: string, tone: string}} Region */

/** @param {Hub} hub */
export const isUp = (hub) => hub.state !== "unreachable";

/** @param {Hub} hub @returns {{label: string, tone: string}} */
export function hubHealth(hub) {
  if (!isUp(hub)) return { label: "down", tone: "bad" };
  if (hub.unready) return { label: "not ready", tone: "warn" };
  return { label: hub.state, tone: hub.state === "candidate" ? "warn" : "good" };
}

/** Groups hubs by region, the console's own first. @param {Hub[]} all @param {string} via @returns {Region[]} */
export function regionsOf(all, via) {
  const holdsVia = (/** @type {Region} */ region) => Number(region.hubs.some((hub) => hub.node === via));
  return [...Map.groupBy(all, (hub) => hub.region)]
    .map(([name, hubs]) => ({ name, hubs, services: Math.max(...hubs.map((hub) => hub.services)), ...regionHealth(hubs) }))
    .sort((a, b) => holdsVia(b) - holdsVia(a));
}

/** @param {Hub[]} hubs */
function regionHealth(hubs) {
  if (!hubs.some(isUp)) return { label: "unreachable", tone: "bad" };
  // A hub whose state is only "up" may be the leader.
  if (!hubs.some((hub) => hub.state === "leader" || hub.state === "up")) return { label: "no leader", tone: "bad" };
  return hubs.every((hub) => hubHealth(hub).tone === "good") ? { label: "healthy", tone: "good" } : { label: "degraded", tone: "warn" };
}

/** @param {Hub} from @param {Hub} to */
export const linkOf = (from, to) => from.links.find((link) => link.node === to.node && link.region === to.region);

/** Sums up the links between two sets of hubs. A pair is up if every end that reports on it says so. @param {Hub[]} these @param {Hub[]} those */
export function between(these, those) {
  const pairs = these.flatMap((a) => those.map((b) => [linkOf(a, b), linkOf(b, a)].filter((link) => link !== undefined)));
  const working = pairs.filter((ends) => ends.length > 0 && ends.every((link) => link.up));
  const times = working.flat().map((link) => link.rtt_ms).sort((a, b) => a - b);
  const tone = working.length === pairs.length ? "good" : working.length > 0 ? "warn" : pairs.flat().length > 0 ? "bad" : "unknown";
  return { up: working.length, total: pairs.length, medianMS: times[times.length >> 1], tone };
}

/** Every two of the items, once. @template T @param {T[]} items @returns {[T, T][]} */
export const pairsOf = (items) => items.flatMap((a, i) => items.slice(i + 1).map((b) => /** @type {[T, T]} */ ([a, b])));
