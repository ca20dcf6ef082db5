// Lays out the calls, hops and attempts of a trace along one axis of time. Each row opens to its details.
import { h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { pretty } from "../lib/json.js";
import { code, facts, statusBadge, toneOf } from "../lib/parts.js";
import { link } from "../lib/route.js";

/** @typedef {{start_ms: number, cost_ms: number, status: string, region: string, hub?: string}} Span */
/** @typedef {Span & {via?: string, rules?: string[], attempts?: (Span & {instance?: string})[]}} Hop */
/** @typedef {Record<string, any> & {status: string, hops: Hop[], calls?: Call[]}} Call */
/** @typedef {{kind: string, depth: number, label: any, span: Span, details: () => any}} Row */

const mostRows = 2000;
const ticks = [0, 0.25, 0.5, 0.75, 1];

/** @param {Call[]} calls @param {number} totalMS */
export function waterfall(calls, totalMS) {
  const rows = calls.flatMap((call) => callRows(call, 0));
  return h("div", { class: "waterfall" },
    h("div", { class: "axis", "aria-hidden": "true" }, h("span", {}, "Call"), h("span", {}, "Hub"),
      h("span", { class: "ticks" }, ticks.map((share) => h("span", { style: `left: ${share * 100}%; translate: ${-share * 100}%` }, duration(totalMS * share)))),
      h("span", { class: "number" }, "Took")),
    rows.slice(0, mostRows).map((row) => drawRow(row, totalMS || 1)),
    rows.length > mostRows && h("p", { class: "padded quiet" }, `These are the first ${count(mostRows)} of ${count(rows.length)} rows. `, h("code", {}, "reach trace"), " prints them all."));
}

/** @param {Call} call @param {number} depth @returns {Row[]} */
function callRows(call, depth) {
  const [first, ...forwarded] = call.hops;
  const target = call.to && call.operation ? `${call.to}.${call.operation}` : call.capability;
  return [
    { kind: "call", depth, span: first, label: [h("span", { class: "quiet" }, call.from, " → "), target], details: () => callDetails(call) },
    ...attemptRows(first, depth + 1),
    ...forwarded.flatMap((hop) => [
      { kind: "hop", depth: depth + 1, span: hop, label: `received in ${hop.region}`, details: () => facts(hopFacts(hop)) },
      ...attemptRows(hop, depth + 2),
    ]),
    ...(call.calls ?? []).flatMap((nested) => callRows(nested, depth + 1)),
  ];
}

/** @param {Hop} hop @param {number} depth @returns {Row[]} */
function attemptRows(hop, depth) {
  return (hop.attempts ?? []).map((attempt, i) => ({
    kind: "attempt",
    depth,
    span: attempt,
    label: `attempt ${i + 1}${attempt.region === hop.region ? "" : `, sent to ${attempt.region}`}`,
    details: () => facts({ ...spanFacts(attempt), Instance: attempt.instance }),
  }));
}

/** @param {Span} span */
const spanFacts = (span) => ({ Status: statusBadge(span.status), Start: `+${duration(span.start_ms)}`, Region: span.region });

/** @param {Hop} hop */
const hopFacts = (hop) => ({ ...spanFacts(hop), "Came by": hop.via, Rules: hop.rules?.join(", ") });

/** @param {Call} call */
function callDetails(call) {
  return [
    facts({
      ...hopFacts(call.hops[0]),
      Service: call.to && h("a", { href: link("catalog", call.to, { op: call.operation }) }, call.to),
      Version: call.version,
      Intent: call.intent,
      Executed: call.executed,
      "Request id": call.request_id,
    }),
    call.detail && h("p", {}, call.detail),
    call.detached && h("p", { class: "quiet" }, "The record of the call around this one is missing. That call may still be running."),
    ["payload", "response"].map((part) => part in call && [h("h3", {}, part), code(pretty(call[part]))]),
  ];
}

/** @param {Row} row @param {number} totalMS */
function drawRow({ kind, depth, label, span, details }, totalMS) {
  const failed = span.status !== "ok";
  const place = `margin-left: ${(100 * span.start_ms) / totalMS}%; width: ${(100 * span.cost_ms) / totalMS}%`;
  const row = h("details", { class: kind }, h("summary", {},
    h("span", { class: "label", style: `--depth: ${Math.min(depth, 10)}` }, h("span", {}, label), failed && statusBadge(span.status)),
    h("span", { class: "quiet" }, span.hub),
    h("span", { class: "track" }, h("span", { class: `bar ${failed ? toneOf(span.status) : ""}`, style: place })),
    h("span", { class: "number" }, duration(span.cost_ms))));
  row.addEventListener("toggle", () => row.append(h("div", { class: "padded stack tight" }, details())), { once: true });
  return row;
}
