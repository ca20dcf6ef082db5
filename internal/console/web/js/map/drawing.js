// Draws regions as cards around a ring, and each one's hubs around a ring inside.
import { svg } from "../lib/dom.js";
import { clipped, counted, duration } from "../lib/format.js";
import { between, hubHealth, pairsOf } from "./model.js";

/** @typedef {import("./model.js").Hub} Hub */
/** @typedef {import("./model.js").Region} Region */
/** @typedef {{x: number, y: number}} Point */

const card = { width: 400, height: 320, gap: 210 };
const hubRing = { x: 136, y: 104, drop: 44 };
const margin = 8;

/** @param {Region[]} regions */
export function drawMap(regions) {
  const spread = regions.length > 1 ? 0.5 / Math.sin(Math.PI / regions.length) : 0;
  const places = ring(regions, { x: spread * (card.width + card.gap), y: spread * (card.height + card.gap) }, Math.PI + (regions.length > 2 ? Math.PI / regions.length : 0));
  const [left, width] = extent(places.map(({ x }) => x), card.width);
  const [top, height] = extent(places.map(({ y }) => y), card.height);
  const label = regions.map((region) => `Region ${region.name} is ${region.label}.`).join(" ");
  return svg("svg", { class: "map", viewBox: `${left} ${top} ${width} ${height}`, style: `max-width: ${width}px`, role: "img", "aria-label": label },
    pairsOf(places).map(([a, b]) => drawRoute(a, b, regions.length)),
    places.map(({ item, x, y }) => svg("g", { transform: `translate(${x} ${y})` }, drawRegion(item))));
}

/** @template T @param {T[]} items @param {Point} radius @param {number} firstAngle */
function ring(items, radius, firstAngle) {
  return items.map((item, i) => {
    const angle = firstAngle - (2 * Math.PI * i) / items.length;
    return { item, x: Math.round(radius.x * Math.cos(angle)), y: Math.round(radius.y * Math.sin(angle)) };
  });
}

/** @param {number[]} centres @param {number} size */
function extent(centres, size) {
  const first = Math.min(...centres);
  return [first - size / 2 - margin, Math.max(...centres) - first + size + 2 * margin];
}

/** @param {Point & {item: Region}} a @param {Point & {item: Region}} b @param {number} regions */
function drawRoute(a, b, regions) {
  const links = between(a.item.hubs, b.item.hubs);
  // Routes that cross the ring would all have their labels at its centre.
  const crosses = regions > 3 && Math.hypot(a.x + b.x, a.y + b.y) < 4;
  const at = along(a, b, crosses ? 0.4 : 0.5);
  return svg("g", { class: `route ${links.tone}` },
    svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y }),
    svg("rect", { x: at.x - 58, y: at.y - 25, width: 116, height: 50, rx: 10 }),
    svg("text", { x: at.x, y: at.y - 3, class: "name" }, linkLabel(links)),
    svg("text", { x: at.x, y: at.y + 14 }, `${links.up} of ${counted(links.total, "link")}`));
}

/** @param {Region} region */
function drawRegion(region) {
  const [x, y] = [card.width / 2, card.height / 2];
  const alone = region.hubs.length === 1;
  const places = ring(region.hubs, alone ? { x: 0, y: 0 } : hubRing, -Math.PI / 2);
  return svg("g", { class: "region" },
    svg("rect", { x: -x, y: -y, width: card.width, height: card.height, rx: 14 }),
    svg("text", { x: 22 - x, y: 34 - y, class: "title" }, clipped(region.name, 24)),
    svg("text", { x: 22 - x, y: 53 - y }, region.label !== "unreachable" && counted(region.services, "service")),
    svg("text", { x: x - 22, y: 32 - y, class: `health ${region.tone}` }, `● ${region.label}`),
    svg("g", { transform: `translate(0 ${region.hubs.length === 3 ? hubRing.drop : hubRing.drop / 3})` },
      pairsOf(places).map(([a, b]) => drawLink(a, b, places.length)),
      places.map(({ item, ...at }) => drawHub(item, at))));
}

/** @param {Point & {item: Hub}} a @param {Point & {item: Hub}} b @param {number} hubs */
function drawLink(a, b, hubs) {
  const links = between([a.item], [b.item]);
  const at = along(a, b, 0.5);
  return svg("g", { class: `link ${links.tone}` },
    svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y }),
    hubs <= 3 && svg("text", { x: at.x, y: at.y + 4 }, linkLabel(links)));
}

/** @param {Hub} hub @param {Point} at */
function drawHub(hub, at) {
  const { label, tone } = hubHealth(hub);
  return svg("g", { class: `hub ${tone} ${label === "leader" ? "leader" : ""}`, transform: `translate(${at.x} ${at.y})`, "data-hub": hub.node },
    svg("title", {}, `${hub.node}: ${label}`),
    svg("rect", { x: -48, y: -25, width: 96, height: 50, rx: 10 }),
    svg("text", { y: -3, class: "name" }, clipped(hub.node, 12)),
    svg("text", { y: 14 }, label));
}

/** @param {ReturnType<typeof between>} links */
const linkLabel = ({ up, tone, medianMS }) => (up > 0 ? duration(medianMS) : tone === "bad" ? "down" : "unknown");

/** @param {Point} a @param {Point} b @param {number} share */
const along = (a, b, share) => ({ x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share });
