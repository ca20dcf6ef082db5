// The calls that wait for a person, and those that have been decided.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { clock, count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, empty, heading, notice, table } from "../lib/parts.js";
import { approvalCard } from "./card.js";

/** @typedef {import("./card.js").Approval} Approval */

const settlingMS = 700;

/** @type {import("../lib/route.js").Page} */
export function approvalsPage(_, left) {
  const news = h("div", { role: "status", tabindex: -1 });
  const [waiting, rest] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  /** A card stays as it is while its call waits, so that a code being typed stays too. @type {Map<string, Element>} */
  const cards = new Map();

  // Cards that have just moved take no clicks, which were meant for another.
  const settle = () => waiting.animate({ opacity: [0.4, 1], pointerEvents: ["none", "none"] }, settlingMS);

  /** @param {Approval} approval */
  function announce({ state, caller, service, operation }) {
    const next = state === "granted" ? "The caller can now repeat it, once." : "The caller is refused if it repeats it.";
    patch(news, notice(state === "granted" ? "good" : "", `You have ${state} the call of ${caller} to ${service}.${operation}`, next));
    settle();
    news.focus({ preventScroll: true });
    list.reload();
  }

  /** @param {Approval[]} pending */
  function keepCards(pending) {
    for (const [id, element] of cards) {
      if (pending.some((approval) => approval.id === id)) continue;
      element.remove();
      cards.delete(id);
      settle();
    }
    for (const approval of pending) {
      if (!cards.has(approval.id)) cards.set(approval.id, waiting.appendChild(approvalCard(approval, announce)));
    }
  }

  const list = live(left, {
    everyMS: 2000,
    /** @returns {Promise<{approvals: Approval[], more?: number}>} */
    load: () => ask("reach.approvals.list"),
    show({ approvals, more }, body) {
      if (!waiting.isConnected) body.replaceChildren(waiting, rest);
      const { pending = [], decided } = Object.groupBy(approvals, ({ state }) => (state === "pending" ? "pending" : "decided"));
      keepCards(pending);
      patch(rest,
        pending.length === 0 && card(null, null, empty("Nothing is waiting", "A call appears here when a rule asks for approval, or when its caller’s risk is high.")),
        more && notice("", `${count(more)} more did not fit`, "They appear as these are decided."),
        decided && decidedList(decided));
    },
  });
  return [heading("Approvals", "An approval covers one call, with exactly this payload. You cannot grant your own."), news, list.element];
}

/** @param {Approval[]} approvals */
function decidedList(approvals) {
  return card("Decided", "until spent or expired", table(approvals,
    ["Call", (approval) => `${approval.service}.${approval.operation}`, "name clip"],
    ["Caller", (approval) => approval.caller],
    ["Decision", ({ state }) => badge(state, state === "granted" ? "good" : "bad")],
    ["By", (approval) => approval.approver],
    ["Expires", (approval) => clock(approval.expires), "quiet"]));
}
