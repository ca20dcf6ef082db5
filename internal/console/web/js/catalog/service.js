// One service: its instances, and for each operation its schemas and a form to try it.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { field, select } from "../lib/fields.js";
import { count, counted, duration, percent } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, dot, empty, facts, heading, padded, table } from "../lib/parts.js";
import { link, remember } from "../lib/route.js";
import { describeSchema } from "./schema-view.js";
import { tryCall } from "./try.js";

const instanceTones = new Map([["online", "good"], ["degraded", "warn"], ["offline", "bad"]]);
const mostInstances = 100;

/** @type {import("../lib/route.js").Page} */
export function servicePage({ item: service, query }, left) {
  const [about, operations, instances] = [h("div"), h("div", { class: "stack" }), h("div")];
  let drawn = "";
  const detail = live(left, {
    everyMS: 3000,
    load: () => ask("reach.registry.get", { service, region: query.get("region") ?? "", version: query.get("version") ?? "" }),
    show(found, body) {
      if (!drawn) body.replaceChildren(about, operations, instances);
      patch(about, overview(found));
      patch(instances, instanceList(found.instances));
      // Drawing the operations again would clear what has been typed.
      const current = JSON.stringify([found.region, found.version, found.capabilities]);
      if (current !== drawn) operations.replaceChildren(...operationPicker(found, query, left));
      drawn = current;
    },
  });
  return [heading(service, null, h("div", { class: "row" },
    h("a", { href: link("traces", "", { service }), class: "button" }, "Recent calls"),
    h("a", { href: link("catalog"), class: "button" }, "All services"))), detail.element];
}

/** @param {any} service */
function overview(service) {
  /** @param {string} version */
  const versionLink = (version) => h("a", { href: link("catalog", service.service, { region: service.region, version }), "aria-current": version === service.version && "true" },
    badge(version, version === service.version ? "accent" : ""));
  const online = service.instances.filter((/** @type {any} */ instance) => instance.state === "online").length;
  return card(null, null, padded(
    service.description && h("p", { class: "description" }, service.description),
    facts({
      Health: dot(`${online} of ${service.instances.length} online`, online === 0 ? "bad" : online < service.instances.length ? "warn" : "good"),
      Region: service.region,
      Versions: h("span", { class: "row tight" }, service.versions.map(versionLink)),
      Namespace: service.namespace,
      Transport: service.transport?.type,
      "Only for": service.acl && (service.acl.join(", ") || "nobody"),
      Shift: service.shift?.map((/** @type {any} */ share) => `${share.target} ${share.percent}%`).join(", "),
      Timeout: service.timeout,
    })));
}

/** @param {any} service @param {URLSearchParams} query @param {AbortSignal} left */
function operationPicker(service, query, left) {
  /** @type {any[]} */
  const all = service.capabilities;
  const choice = select({ name: "operation" }, all.map(({ name }) => [name, name]), query.get("op"));
  const panel = h("div", { class: "halves" });
  function show() {
    const operation = all[choice.selectedIndex];
    panel.replaceChildren(describeOperation(operation), card("Try a call", "it runs for real, as you", padded(tryCall(service, operation, left))));
  }
  choice.addEventListener("change", () => {
    query.set("op", choice.value);
    remember({ op: choice.value });
    show();
  });
  show();
  return [h("div", { class: "row picker" }, field("Operation", choice, `${counted(all.length, "operation")} in this version`)), panel];
}

/** @param {any} operation */
function describeOperation(operation) {
  const traits = ["idempotent", "once", "sensitive"].filter((trait) => operation[trait]);
  return card(operation.name, traits.map((trait) => badge(trait, trait === "sensitive" ? "warn" : "")), padded(
    operation.description && h("p", { class: "description" }, operation.description),
    facts({ "Shared id": operation.capability, Intent: operation.intent, Timeout: operation.timeout }),
    describeSchema("Payload", operation.schema),
    describeSchema("Response", operation.output_schema)));
}

/** @param {any[]} instances */
function instanceList(instances) {
  if (instances.length === 0) return card("Instances", null, empty("No instance", "The service is defined, but no provider is connected."));
  return card("Instances", instances.length > mostInstances && `${mostInstances} of ${count(instances.length)}`, table(instances.slice(0, mostInstances),
    ["Instance", (i) => h("code", {}, i.instance), "clip"],
    ["State", (i) => dot(i.state, instanceTones.get(i.state) ?? "")],
    ["Version", (i) => i.version, "quiet"],
    ["Reached by", (i) => i.endpoint || i.hub || "–", "quiet clip"],
    ["Recent calls", (i) => count(i.calls), "number"],
    ["Errors", (i) => (i.calls ? percent(i.error_rate) : "–"), "number"],
    ["p95", (i) => (i.calls ? duration(i.p95_ms) : "–"), "number"]));
}
