// The pieces that pages are made of.
import { h } from "./dom.js";
import { revealed } from "./json.js";

/** @typedef {import("./dom.js").Content} Content */

/** @param {Content} title @param {Content} [summary] @param {Content} [aside] */
export function heading(title, summary, aside) {
  return h("header", { class: "heading" }, h("div", {}, h("h1", {}, title), summary && h("p", {}, summary)), aside);
}

/** @param {Content} title @param {Content} aside @param {...Content} content */
export function card(title, aside, ...content) {
  return h("section", { class: "card" }, title && h("header", {}, h("h2", {}, title), aside && h("div", { class: "quiet" }, aside)), content);
}

/** @param {...Content} content */
export const padded = (...content) => h("div", { class: "padded stack" }, content);

/** @param {...{label: string, value: Content, note?: Content, tone?: string | false}} figures */
export function tiles(...figures) {
  return h("dl", { class: "tiles" }, figures.map(({ label, value, note, tone }) =>
    h("div", { class: "card" }, h("dt", {}, label), h("dd", { class: tone }, value, note && h("small", {}, note)))));
}

/** Lists the facts that have a value. @param {Record<string, Content>} named */
export function facts(named) {
  return h("dl", { class: "facts" }, Object.entries(named).map(([name, value]) =>
    Boolean(value) && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {...[title: string, cell: (row: Row) => Content, kind?: string]} columns The kind is a class, such as "number".
 */
export function table(rows, ...columns) {
  return h("div", { class: "scrolls" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))))))));
}

/** @param {Content} text @param {string} [tone] good, warn, bad or accent */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {Content} text @param {string} tone */
export const dot = (text, tone) => h("span", { class: `dot ${tone}` }, text);

const held = new Set(["approval_required", "quota_exceeded", "rate_limited", "cancelled"]);

/** @param {string} status "ok" or an error's reason */
export const toneOf = (status) => (status === "ok" ? "good" : held.has(status) ? "warn" : "bad");

/** @param {string} status */
export const statusBadge = (status) => badge(status, toneOf(status));

/** @param {string} text */
export const code = (text) => h("pre", { tabindex: 0 }, revealed(text));

/** @param {Content} title @param {...Content} advice */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

/** @param {string} tone @param {Content} title @param {...Content} detail */
export function notice(tone, title, ...detail) {
  return h("div", { class: `notice ${tone}` }, h("strong", {}, title), h("p", {}, detail));
}

const problems = new Map([
  ["console_gone", "The console does not answer"],
  ["unauthenticated", "You are not signed in"],
  ["permission_denied", "Your credentials do not allow this"],
  ["no_available_agent", "No hub answers"],
  ["service_not_found", "Not found"],
]);

/** Sets the `commands` in a message as code. @param {string} message */
const prose = (message) => message.split(/`([^`]+)`/).map((text, i) => (i % 2 === 0 ? text : h("code", {}, text)));

/** @param {import("./api.js").Failure} failure */
export function problem(failure) {
  return notice(failure.reason === "permission_denied" ? "warn" : "bad", problems.get(failure.reason) ?? "That did not work", prose(failure.message));
}

/** @param {{hub: string, problem: string}[]} [hubs] */
export function missingHubs(hubs = []) {
  return hubs.map(({ hub, problem: why }) => notice("warn", `The records of ${hub} are missing`, why));
}
