// The map: regions, hubs, leaders and links.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { amount, count, sum } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, dot, heading, padded, table, tiles } from "../lib/parts.js";
import { drawMap } from "./drawing.js";
import { hubHealth, isUp, linkOf, regionsOf } from "./model.js";

/** @typedef {import("./model.js").Hub} Hub */

/** @type {import("../lib/route.js").Page} */
export function mapPage(_, left) {
  const map = live(left, { everyMS: 1000, load: () => ask("reach.federation.map"), show: (data, body) => patch(body, draw(data)) });
  return [heading("Map", "Every region and hub, as the hubs themselves report it each second."), map.element];
}

/** @param {{node: string, hubs: Hub[]}} map */
function draw(map) {
  const regions = regionsOf(map.hubs, map.node);
  const hubs = regions.flatMap((region) => region.hubs);
  const healthy = regions.filter((region) => region.tone === "good").length;
  const up = hubs.filter(isUp).length;
  return [
    tiles(
      { label: "Healthy regions", value: healthy, note: `of ${regions.length}`, tone: healthy < regions.length && "warn" },
      { label: "Hubs up", value: up, note: `of ${hubs.length}`, tone: up < hubs.length && "bad" },
      { label: "Services", value: count(sum(regions, (region) => region.services)) },
      { label: "Connections", value: count(sum(hubs, (hub) => hub.connections)) },
    ),
    card(null, null, padded(drawMap(regions))),
    h("div", { class: hubs.length > 6 ? "stack" : "halves" }, card("Hubs", null, hubTable(hubs, map.node)), card("Round trips", "ms, from row to column", roundTrips(hubs))),
  ];
}

/** @param {Hub[]} hubs @param {string} via */
function hubTable(hubs, via) {
  return table(hubs,
    ["Hub", (hub) => [hub.node, " ", hub.node === via && badge("yours")], "name"],
    ["State", (hub) => dot(hubHealth(hub).label, hubHealth(hub).tone)],
    ["Version", (hub) => hub.version ?? "–", "quiet clip"],
    ["Connections", (hub) => (hub.version ? count(hub.connections) : "–"), "number"]);
}

/** @param {Hub[]} hubs */
function roundTrips(hubs) {
  /** @param {Hub} to @returns {[string, (from: Hub) => any, string]} */
  const column = (to) => [to.node, (from) => roundTrip(linkOf(from, to)), "number"];
  return table(hubs, ["From", (hub) => hub.node, "name"], ...hubs.map(column));
}

/** @param {import("./model.js").Link} [link] */
function roundTrip(link) {
  if (!link) return h("span", { class: "quiet" }, "–");
  return link.up ? amount(link.rtt_ms) : h("span", { class: "bad", title: link.problem }, "down");
}
