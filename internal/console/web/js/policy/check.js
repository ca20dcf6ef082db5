// Asks how a call would be decided.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { field, filled, form, input, jsonBox } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { code, facts, notice, problem } from "../lib/parts.js";
import { remember } from "../lib/route.js";

const effects = new Map([["allow", ["good", "Allowed"]], ["approve", ["warn", "Needs approval"]], ["deny", ["bad", "Denied"]]]);
const periods = new Map([["1s", "second"], ["1m0s", "minute"], ["1h0m0s", "hour"], ["24h0m0s", "day"]]);

/** @param {URLSearchParams} query A query that names an operation is checked at once. */
export function checkForm(query) {
  const outcome = h("div", { class: "stack outcome", role: "status" });
  /** @type {[name: string, label: string, attributes: object][]} */
  const fields = [
    ["service", "Service", { required: true }],
    ["operation", "Operation", { required: true }],
    ["from", "Caller", { placeholder: "you, name or name@region" }],
    ["intent", "Intent", { placeholder: "none" }],
    ["version", "Version", { placeholder: "any" }],
    ["region", "Region", { placeholder: "the nearest" }],
  ];
  const question = form({ class: "stack", "aria-label": "Would this be allowed?" }, check,
    h("div", { class: "pairs" }, fields.map(([name, label, attributes]) => field(label, input({ name, value: query.get(name), ...attributes })))),
    field("Payload", jsonBox({ name: "payload", placeholder: "{}" })),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Check")));

  let latest = 0;
  async function check() {
    // The payload stays out of the address, and so out of the browser's history.
    const { payload, ...call } = filled(question);
    remember(Object.fromEntries(fields.map(([name]) => [name, call[name]])));
    const turn = ++latest;
    patch(outcome, h("p", { class: "quiet" }, "Checking…"));
    const answer = await ask("reach.policy.check", call, { payload }).then(report, problem);
    if (turn === latest) patch(outcome, answer);
  }
  if (query.has("service") && query.has("operation")) check();
  return [question, outcome];
}

/** @param {{verdicts: any[], missing?: string[]}} result */
function report({ verdicts, missing }) {
  return [
    verdicts.map(describeVerdict),
    missing && [h("p", {}, "This allow is missing. Add it to a rule file, and apply that in the service’s region:"), code([...new Set(missing)].join("\n").trim())],
  ];
}

/** @param {any} verdict */
function describeVerdict(verdict) {
  const [tone, title] = effects.get(verdict.effect) ?? ["", verdict.effect];
  return [
    notice(tone, [title, verdict.require_mfa && ", with a TOTP code"],
      `${verdict.from} calling ${verdict.service}.${verdict.operation}, version ${verdict.version} in region ${verdict.region}`),
    facts({
      "Decided by": verdict.rule,
      Reason: verdict.reason,
      "Rules that match": verdict.matched.join(", ") || "none",
      Risk: verdict.risk,
      Left: verdict.left?.map((/** @type {any} */ limit) => h("div", {}, `${count(limit.left)} of ${count(limit.count)} per ${periods.get(limit.per) ?? limit.per} (${limit.rule})`)),
    }),
  ];
}
