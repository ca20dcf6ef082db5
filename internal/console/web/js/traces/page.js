// Finds a trace: by its id, or among the latest calls.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { filled, form, input } from "../lib/fields.js";
import { clock, duration, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, empty, heading, missingHubs, statusBadge, table } from "../lib/parts.js";
import { link, remember } from "../lib/route.js";

const filters = { from: "Caller", service: "Service", status: "Status, such as timeout" };

/** @type {import("../lib/route.js").Page} */
export function tracesPage({ query }, left) {
  const id = input({ type: "search", required: true, placeholder: "Trace id", "aria-label": "Trace id" });
  const byID = form({ class: "row" }, () => location.assign(link("traces", id.value.trim())), id, h("button", { class: "primary" }, "Open"));
  const filter = form({ class: "row", role: "search" }, refresh,
    Object.entries(filters).map(([name, label]) => input({ name, class: "wide", value: query.get(name), placeholder: label, "aria-label": label })),
    h("button", {}, "Show the latest"));
  const recent = live(left, { load: () => ask("reach.audit.recent", filled(filter)), show: (data, body) => patch(body, missingHubs(data.unreachable), callList(data.calls)) });
  function refresh() {
    remember({ from: "", service: "", status: "", ...filled(filter) });
    recent.reload();
  }
  return [heading("Traces", "Follow one call through every hub and region that it touched.", byID), filter, recent.element];
}

/** @param {any[]} calls */
function callList(calls) {
  if (calls.length === 0) {
    return card(null, null, empty("No recent calls", "A filter matches whole names. To make a call, ", h("a", { href: link("catalog") }, "pick a service in the catalog"), "."));
  }
  return card("Recent calls", "newest first", table(calls,
    ["Time", (call) => h("time", { datetime: call.ts, title: moment(call.ts) }, clock(call.ts)), "quiet"],
    ["Call", (call) => h("a", { href: link("traces", call.trace_id) }, call.capability || "(unreadable)"), "name clip"],
    ["Caller", (call) => call.from, "clip"],
    ["Status", (call) => statusBadge(call.status)],
    ["Took", (call) => duration(call.cost_ms), "number"],
    ["Hub", (call) => call.hub, "quiet"],
    ["Trace", (call) => h("code", {}, call.trace_id), "quiet clip"]));
}
