// Who calls whom.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { input, switcher } from "../lib/fields.js";
import { amount, count, duration, percent, sum } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, empty, heading, missingHubs, padded, table, tiles, toneOf } from "../lib/parts.js";
import { link, remember } from "../lib/route.js";
import { drawFlows, failing } from "./drawing.js";

/** @typedef {{calls: number, errors: Record<string, number>, cost_ms: number}} Counts */
/** @typedef {Counts & {from: string, to: string} & ReturnType<typeof figures>} Flow */

/** @type {[seconds: string, label: string][]} */
const windows = [["60", "1 min"], ["300", "5 min"], ["3600", "1 hour"]];
const most = { drawn: 12, listed: 100 };

/** @type {import("../lib/route.js").Page} */
export function trafficPage({ query }, left) {
  let [seconds] = windows.find(([value]) => value === query.get("window")) ?? windows[0];
  const search = input({ type: "search", value: query.get("q"), placeholder: "Filter by caller or service", "aria-label": "Filter by caller or service" });
  const traffic = live(left, {
    everyMS: 3000,
    load: async () => ({ seconds: Number(seconds), ...(await ask("reach.audit.traffic", { window: `${seconds}s` })) }),
    show: (data, body) => patch(body, draw(data, search.value.trim().toLowerCase())),
  });
  search.addEventListener("input", () => {
    remember({ q: search.value });
    traffic.redraw();
  });
  const period = switcher("Period", windows, seconds, (chosen) => {
    seconds = chosen;
    remember({ window: chosen });
    traffic.reload();
  });
  return [heading("Traffic", "Calls made in your region or sent to it, through all of its hubs.", h("div", { class: "row" }, search, period)), traffic.element];
}

/** @param {Counts} counts @param {number} seconds */
function figures({ calls, errors, cost_ms }, seconds) {
  const failed = sum(Object.values(errors), (n) => n);
  const succeeded = Math.round(calls - failed);
  return { rate: calls / seconds, errorShare: calls && failed / calls, meanTime: succeeded > 0 ? duration(cost_ms / succeeded) : "–" };
}

/** @param {any} traffic @param {string} filter */
function draw(traffic, filter) {
  const total = figures(traffic.total, traffic.seconds);
  /** @type {Flow[]} */
  const all = traffic.flows.map((/** @type {Counts} */ flow) => ({ ...flow, ...figures(flow, traffic.seconds) }));
  const flows = all.filter((flow) => `${flow.from}\n${flow.to}`.toLowerCase().includes(filter));
  const more = traffic.truncated ? "+" : "";
  /** @param {number} limit */
  const shown = (limit) => flows.length > limit && `the ${limit} busiest of ${count(flows.length)}${more}`;
  return [
    h("div", { class: "stack" }, missingHubs(traffic.unreachable)),
    tiles(
      { label: "Calls a second", value: amount(total.rate), note: traffic.sampled && "estimated from a sample" },
      { label: "Errors", value: percent(total.errorShare), tone: total.errorShare >= failing && "bad" },
      { label: "Mean time", value: total.meanTime },
      { label: "Flows", value: count(all.length) + more },
    ),
    flows.length === 0
      ? card(null, null, all.length > 0
        ? empty("No flow matches", "Try part of a caller’s or a service’s name.")
        : empty("No calls in this period", "Choose a longer one, or ", h("a", { href: link("catalog") }, "try a call from the catalog"), "."))
      : [
        card("Who calls whom", [shown(most.drawn), h("span", { class: "dot bad" }, `${percent(failing)} errors or more`)], padded(drawFlows(flows.slice(0, most.drawn)))),
        card("Flows", shown(most.listed), flowTable(flows.slice(0, most.listed))),
      ],
  ];
}

/** @param {Flow[]} flows */
function flowTable(flows) {
  /** @param {Flow} flow @param {string} [status] */
  const calls = (flow, status) => link("traces", "", { from: flow.from, service: flow.to, status });
  return table(flows,
    ["Caller", (flow) => flow.from || "(unknown)", "name clip"],
    ["Service", (flow) => h("a", { href: link("catalog", flow.to) }, flow.to), "clip"],
    ["Calls/s", (flow) => amount(flow.rate), "number"],
    ["Calls", (flow) => h("a", { href: calls(flow), title: "Show the latest" }, count(flow.calls)), "number"],
    ["Mean time", (flow) => flow.meanTime, "number"],
    ["Errors", (flow) => h("span", { class: flow.errorShare >= failing ? "bad" : "quiet" }, percent(flow.errorShare)), "number"],
    ["Reasons", (flow) => h("div", { class: "row tight" }, Object.keys(flow.errors).sort().map((reason) =>
      h("a", { href: calls(flow, reason) }, badge(`${reason} ${count(flow.errors[reason])}`, toneOf(reason)))))]);
}
