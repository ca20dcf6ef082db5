// One pending call, with the means to decide it.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { filled, form, input } from "../lib/fields.js";
import { clock, counted } from "../lib/format.js";
import { card, code, facts, notice, padded } from "../lib/parts.js";
import { link } from "../lib/route.js";

/**
 * @typedef {{id: string, state: string, caller: string, approver?: string, service: string, operation: string, rule?: string, reason?: string,
 *   trace_id?: string, mfa: boolean, opened: string, expires: string, preview?: string, omitted_bytes?: number}} Approval
 */

/** @param {Approval} approval @param {(decided: Approval) => void} announce */
export function approvalCard(approval, announce) {
  const alert = h("div", { role: "alert" });
  let deciding = false;

  /** @param {string} method @param {string} [code] */
  async function decide(method, code) {
    if (deciding) return;
    deciding = true;
    patch(alert);
    await ask(method, { id: approval.id, code }).then(announce, (failure) => patch(alert, notice("bad", "That did not work", failure.message)));
    deciding = false;
  }

  const title = `${approval.service}.${approval.operation}`;
  const verdict = form({ class: "row", "aria-label": `Decide on ${title} from ${approval.caller}` },
    () => decide("reach.approvals.approve", filled(verdict).code?.replace(/\s/g, "")),
    approval.mfa && input({
      name: "code", required: true, inputmode: "numeric", autocomplete: "one-time-code", pattern: String.raw`\s*\d{3} ?\d{3}\s*`,
      placeholder: "TOTP code", "aria-label": "TOTP code", title: "The six digits from your authenticator app",
    }),
    h("button", { class: "primary" }, "Approve"),
    h("button", { type: "button", class: "bad", onclick: () => decide("reach.approvals.deny") }, "Deny"));

  return card(title, h("code", {}, approval.id), padded(
    facts({
      Caller: approval.caller,
      "Held by": approval.rule,
      Reason: approval.reason,
      Opened: clock(approval.opened),
      Expires: clock(approval.expires),
      Trace: approval.trace_id && h("a", { href: link("traces", approval.trace_id) }, "Open"),
    }),
    approval.preview && code(approval.preview),
    approval.omitted_bytes && notice("warn", `The payload goes on for ${counted(approval.omitted_bytes, "more byte")}`, "An approval covers all of it. Deny the call unless you know the rest."),
    alert,
    verdict));
}
