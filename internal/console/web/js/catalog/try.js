// The form that makes a call, and what came of it.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { field, filled, form, input, jsonBox, switcher } from "../lib/fields.js";
import { counted, duration } from "../lib/format.js";
import { jsonProblem, parse, pretty } from "../lib/json.js";
import { code, notice, statusBadge, toneOf } from "../lib/parts.js";
import { link } from "../lib/route.js";
import { objectForm } from "./schema-form.js";
import { membersOf } from "./schema.js";

const executions = new Map([["no", "It did not run."], ["yes", "It ran."], ["unknown", "It may have run: check before you repeat it."]]);

/** @param {any} service @param {any} operation @param {AbortSignal} left */
export function tryCall(service, operation, left) {
  const payload = payloadEditor(operation.schema);
  const outcome = h("div", { class: "stack outcome", role: "status" });
  const cancel = h("button", { type: "button", hidden: true }, "Cancel");
  const target = { service: service.service, operation: operation.name, version: service.version, region: service.region };

  async function call() {
    if (!cancel.hidden) return; // A second Enter must not make a second call.
    const { intent, idempotency_key } = filled(request);
    const cancelled = new AbortController();
    const began = performance.now();
    cancel.hidden = false;
    cancel.onclick = () => cancelled.abort();
    patch(outcome, h("p", { class: "quiet" }, "Calling…"));
    try {
      const options = { payload: payload.read(), signal: AbortSignal.any([left, cancelled.signal]) };
      const result = await ask("reach.call.invoke", { ...target, idempotency_key, policy_hint: { intent } }, options);
      patch(outcome, success(result, performance.now() - began));
    } catch (error) {
      patch(outcome, failure(/** @type {any} */ (error), { service: target.service, operation: target.operation, region: target.region, intent }));
    }
    cancel.hidden = true;
    outcome.scrollIntoView({ block: "nearest" });
  }

  const request = form({ class: "stack", "aria-label": "Try a call" }, call,
    payload.element,
    h("details", {}, h("summary", {}, "Options"), h("div", { class: "halves" },
      field("Intent", input({ name: "intent" })),
      operation.once && field("Idempotency key", input({ name: "idempotency_key" })))),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Call"), cancel));
  return [request, outcome];
}

/** Offers a form if the schema has members, and always raw JSON. The one in view is sent. @param {unknown} schema */
function payloadEditor(schema) {
  const members = membersOf(schema);
  const box = jsonBox({ rows: 7, "aria-label": "Payload as JSON" }, "{}");
  const raw = () => box.value.trim() || "{}";
  if (members.length === 0) return { element: field("Payload", box), read: raw };

  const fields = objectForm(members);
  const place = h("div", {}, fields.element);
  let copied = "{}";
  const tabs = switcher("How to write the payload", [["form", "Form"], ["json", "JSON"]], "form", (mode) => {
    const typed = fields.read();
    if (mode === "json" && typed !== copied) {
      copied = typed;
      box.value = jsonProblem(typed) ? typed : pretty(parse(typed));
      box.dispatchEvent(new Event("input"));
    }
    place.replaceChildren(mode === "json" ? box : fields.element);
  });
  return { element: [tabs, place], read: () => (box.isConnected ? raw() : fields.read()) };
}

/** @param {string} [id] */
const traceLink = (id) => id && h("a", { href: link("traces", id) }, "Open its trace");

/** @param {any} result @param {number} ms */
function success(result, ms) {
  const served = [duration(ms), result.hub ?? result.region, counted(result.attempts, "attempt")].join(" · ");
  return [h("div", { class: "row" }, statusBadge("ok"), h("span", { class: "quiet wide" }, served), traceLink(result.trace_id)), code(pretty(result.response ?? null))];
}

/** @param {import("../lib/api.js").Failure} error @param {Record<string, string>} call */
function failure({ reason, message, data }, call) {
  return [
    h("div", { class: "row" }, statusBadge(reason), h("span", { class: "quiet wide" }, executions.get(data.executed)), traceLink(data.trace_id)),
    notice(toneOf(reason), null, message, " ",
      data.approval_id && h("a", { href: link("approvals") }, "See the approvals"),
      reason === "permission_denied" && h("a", { href: link("policy", "", call) }, "Check the policy")),
    data.agent !== undefined && code(pretty(data.agent)),
  ];
}
