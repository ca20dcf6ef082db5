// Shows the page that the address names.
import { approvalsPage } from "./approvals/page.js";
import { catalogPage } from "./catalog/page.js";
import { servicePage } from "./catalog/service.js";
import { adoptToken } from "./lib/api.js";
import { find, h } from "./lib/dom.js";
import { keepsDigits } from "./lib/json.js";
import { empty, heading } from "./lib/parts.js";
import { currentRoute, link } from "./lib/route.js";
import { mapPage } from "./map/page.js";
import { policyPage } from "./policy/page.js";
import { startShell } from "./shell.js";
import { tracesPage } from "./traces/page.js";
import { tracePage } from "./traces/trace.js";
import { trafficPage } from "./traffic/page.js";

/** @typedef {import("./lib/route.js").Page} Page */

/** Each section's page, and the page for one of its items. @type {Map<string, Page[]>} */
const sections = new Map([
  ["map", [mapPage]],
  ["traffic", [trafficPage]],
  ["catalog", [catalogPage, servicePage]],
  ["traces", [tracesPage, tracePage]],
  ["policy", [policyPage]],
  ["approvals", [approvalsPage]],
]);

const main = find("main");
let leaving = new AbortController();

/** @type {Page} */
const missingPage = () => [heading("No such page"), empty("The console has nothing at this address.", h("a", { href: link("map") }, "Go to the map"))];

/** @type {Page} */
const oldBrowserPage = () => [heading("This browser is too old"), empty("It would round large numbers in payloads.", "Use a current Chrome, Edge, Firefox or Safari.")];

function navigate() {
  adoptToken();
  leaving.abort();
  leaving = new AbortController();
  const route = currentRoute();
  const page = keepsDigits ? (sections.get(route.section)?.[route.item ? 1 : 0] ?? missingPage) : oldBrowserPage;
  main.replaceChildren(h("div", { class: "page" }, page(route, leaving.signal)));
  document.title = `${find("h1").textContent} · Agent-Reach`;
  for (const entry of document.querySelectorAll("nav a")) {
    entry.ariaCurrent = entry.getAttribute("href") === link(route.section) ? "page" : null;
  }
}

addEventListener("hashchange", () => {
  navigate();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
navigate();
startShell();
