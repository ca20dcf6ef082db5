// What stands around every page: who is signed in, the count of approvals, the theme and the shortcuts.
import { ask } from "./lib/api.js";
import { find, h, patch } from "./lib/dom.js";
import { repeat } from "./lib/live.js";

const refreshMS = 3000;

export function startShell() {
  const forever = new AbortController().signal;
  repeat(forever, refreshMS, showSession);
  repeat(forever, refreshMS, showPending);
  offerThemes();
  find("#skip").addEventListener("click", () => find("main").focus());
  addEventListener("keydown", focusSearch);
}

async function showSession() {
  /** @param {string} tone @param {string} title @param {string} detail */
  const show = (tone, title, detail) => patch(find("#session"), h("strong", { class: `dot ${tone}` }, title), h("span", {}, detail));
  try {
    const hello = await ask("reach.session.hello");
    show(hello.cut_off ? "warn" : "good", hello.identity, `region ${hello.region} · through ${hello.node}${hello.cut_off ? ", which is cut off" : ""}`);
  } catch {
    show("bad", "Not connected", "trying again");
  }
}

async function showPending() {
  const badge = find("#pending");
  try {
    const { approvals, more } = await ask("reach.approvals.list");
    const pending = approvals.filter((/** @type {any} */ approval) => approval.state === "pending").length;
    patch(badge, pending > 0 && [pending, more && pending === approvals.length && "+", h("span", { class: "unseen" }, " pending")]);
  } catch (error) {
    patch(badge);
    // Asking again would only fill the audit log with denials.
    return /** @type {any} */ (error).reason !== "permission_denied";
  }
}

function offerThemes() {
  const choice = /** @type {HTMLSelectElement} */ (find("#theme"));
  const apply = () => (document.documentElement.dataset.theme = choice.value);
  choice.value = localStorage.getItem("theme") ?? "";
  choice.addEventListener("change", () => localStorage.setItem("theme", apply()));
  apply();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const search = document.querySelector("main input[type=search]");
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "/" && !typing && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}
