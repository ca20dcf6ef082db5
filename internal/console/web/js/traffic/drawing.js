// Draws callers on the left and services on the right, joined by lines as thick as their traffic.
import { svg } from "../lib/dom.js";
import { amount, clipped, percent, sum } from "../lib/format.js";

/** @typedef {import("./page.js").Flow} Flow */

const size = { width: 1040, node: 250, row: 40, thickest: 16 };
/** A flow with at least this share of errors is drawn as failing. */
export const failing = 0.05;

/** @param {Flow[]} flows */
export function drawFlows(flows) {
  const callers = Map.groupBy(flows, (flow) => flow.from);
  const services = Map.groupBy(flows, (flow) => flow.to);
  const height = Math.max(callers.size, services.size) * size.row;
  const busiest = Math.max(...flows.map((flow) => flow.rate));
  /** @param {Map<string, Flow[]>} side @param {string} name */
  const level = (side, name) => (([...side.keys()].indexOf(name) + 0.5) * height) / side.size;
  const [from, middle, to] = [size.node, size.width / 2, size.width - size.node];
  return svg("svg", { class: "flows", viewBox: `0 0 ${size.width} ${height}`, role: "img", "aria-label": "The busiest flows. The table below lists them." },
    flows.map((flow) => {
      const [start, end] = [level(callers, flow.from), level(services, flow.to)];
      return svg("path", {
        class: flow.errorShare >= failing && "bad",
        d: `M${from} ${start}C${middle} ${start} ${middle} ${end} ${to} ${end}`,
        "stroke-width": (2 + ((size.thickest - 2) * flow.rate) / busiest).toFixed(1),
      }, svg("title", {}, `${flow.from} → ${flow.to}: ${amount(flow.rate)}/s, ${percent(flow.errorShare)} errors`));
    }),
    [...callers].map(([name, own]) => drawEnd(name, own, 1, level(callers, name))),
    [...services].map(([name, own]) => drawEnd(name, own, to - 1, level(services, name))));
}

/** @param {string} name @param {Flow[]} flows @param {number} x @param {number} y */
function drawEnd(name, flows, x, y) {
  return svg("g", { transform: `translate(${x} ${y})` },
    svg("title", {}, name),
    svg("rect", { y: -15, width: size.node, height: 30, rx: 7 }),
    svg("text", { x: 12, y: 4.5, class: "name" }, clipped(name, 23)),
    svg("text", { x: size.node - 12, y: 4.5, class: "rate" }, `${amount(sum(flows, (flow) => flow.rate))}/s`));
}
