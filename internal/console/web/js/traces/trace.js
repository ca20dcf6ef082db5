// One trace.
import { ask } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, empty, heading, missingHubs, notice, tiles } from "../lib/parts.js";
import { link } from "../lib/route.js";
import { waterfall } from "./waterfall.js";

/** @typedef {import("./waterfall.js").Call} Call */

/** @type {import("../lib/route.js").Page} */
export function tracePage({ item: id, query }, left) {
  const payloads = query.has("payloads");
  const trace = live(left, {
    load: () => ask("reach.trace.view", { trace_id: id, payloads }),
    show: (found, body) => body.replaceChildren(h("div", { class: "stack" }, gaps(found), draw(found))),
  });
  const actions = h("div", { class: "row" },
    h("a", { class: "button", href: link("traces", id, { payloads: !payloads }) }, payloads ? "Hide payloads" : "Show sampled payloads"),
    h("button", { onclick: trace.reload }, "Refresh"));
  return [heading("Trace", h("code", {}, id), actions), trace.element];
}

/** @param {any} trace */
function gaps({ unreachable, truncated = [], withheld = [] }) {
  return [
    missingHubs(unreachable),
    truncated.length > 0 && notice("warn", "The trace is cut short", `Only the newest records came from ${truncated.join(", ")}. `, h("code", {}, "reach audit export"), " has them all."),
    withheld.length > 0 && notice("warn", "Unrelated calls have this id too", `They are in ${withheld.join(", ")}, whose own admins and auditors can see them.`),
  ];
}

/** @param {Call[]} calls @returns {Call[]} */
const flatten = (calls) => calls.flatMap((call) => [call, ...flatten(call.calls ?? [])]);

/** @param {{calls: Call[], start: string, cost_ms: number}} trace */
function draw(trace) {
  const calls = flatten(trace.calls);
  if (calls.length === 0) {
    return card(null, null, empty("No call with this id has ended in your region", "Check the id, or use the credentials of a region that the call passed through."));
  }
  const failed = calls.filter((call) => call.status !== "ok").length;
  const regions = new Set(calls.flatMap((call) => call.hops.map((hop) => hop.region)));
  return [
    tiles(
      { label: "Took", value: duration(trace.cost_ms) },
      { label: "Calls", value: calls.length },
      { label: "Failed", value: failed, tone: failed > 0 && "bad" },
      { label: "Regions", value: regions.size, note: [...regions].join(", ") },
    ),
    card("Waterfall", `began ${moment(trace.start)}`, waterfall(trace.calls, trace.cost_ms)),
  ];
}
