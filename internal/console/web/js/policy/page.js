// The rules in force, beside the form that tests them.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted, moment } from "../lib/format.js";
import { revealed } from "../lib/json.js";
import { live } from "../lib/live.js";
import { badge, card, empty, heading, notice, padded } from "../lib/parts.js";
import { checkForm } from "./check.js";

const tokens = /("(?:[^"\\\n]|\\.)*"|#.*|\b(?:policy|match|action)\b)/;

/** @type {import("../lib/route.js").Page} */
export function policyPage({ query }, left) {
  const rules = live(left, {
    load: () => Promise.all([ask("reach.policy.show"), ask("reach.policy.lint")]),
    show: ([{ sets }, { findings }], body) => patch(body, sets.length > 0 ? sets.map((/** @type {any} */ set) => ruleSet(set, findings)) : noRules()),
  });
  return [
    heading("Policy", "A deny wins, then an acl that omits the caller, then approve, then allow. What is left gets the default."),
    h("div", { class: "halves" }, card("Would this be allowed?", "no call is made", padded(checkForm(query))), rules.element),
  ];
}

function noRules() {
  return card(null, null, empty("This region has no rules", "Only a service’s own acl or rules let a call in. Add some with ", h("code", {}, "reach policy apply -f FILE"), "."));
}

/** @param {any} set @param {any[]} allFindings */
function ruleSet(set, allFindings) {
  const findings = allFindings.filter((finding) => finding.set === set.name);
  return card(set.name, [set.default && badge(`default ${set.default}`, "accent"), counted(set.rules, "rule")], padded(
    findings.length > 0 && h("details", {}, h("summary", { class: "warn" }, `${counted(findings.length, "finding")}: rules that may not do what was meant`),
      h("div", { class: "stack tight" }, findings.map(({ rule, message }) => notice("warn", rule, message)))),
    h("pre", { tabindex: 0, class: "rules" }, highlight(revealed(set.source ?? "").trim())),
    h("small", {}, `Revision ${set.revision}, applied by ${set.author} on ${moment(set.time)}`)));
}

/** @param {string} source */
function highlight(source) {
  // Splitting on a group puts the tokens at the odd places.
  return source.split(tokens).map((text, i) => (i % 2 === 0 ? text : h("span", { class: { '"': "string", "#": "quiet" }[text[0]] ?? "keyword" }, text)));
}
