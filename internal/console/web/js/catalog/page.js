// The services of all regions, with a search.
import { ask } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { input, select } from "../lib/fields.js";
import { count, counted } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, dot, empty, heading, notice, problem, table } from "../lib/parts.js";
import { link, remember } from "../lib/route.js";

/** @typedef {{service: string, version: string, region: string, namespace?: string, description?: string, operations: string[], instances: number, online: number}} Entry */

const pageSize = 50;
const typingPauseMS = 200;

/** @type {import("../lib/route.js").Page} */
export function catalogPage({ query }, left) {
  const search = input({ type: "search", class: "wide", value: query.get("q"), placeholder: "Search by name, or say what you need", "aria-label": "Search the catalog" });
  const health = select({ "aria-label": "Health" }, [["", "Any health"], ["good", "All online"], ["warn", "Partly online"], ["bad", "Offline"]], query.get("health"));
  const region = select({ "aria-label": "Region" }, [["", "All regions"]]);
  const more = h("button", { hidden: true }, "Show more");
  const hits = h("div");
  const chosen = { region: query.get("region") ?? "", rows: pageSize };

  const list = live(left, {
    everyMS: 5000,
    load: listAll,
    show({ services, unreachable }, body) {
      const regions = new Set([...services.map((entry) => entry.region), chosen.region].filter(Boolean));
      patch(region, h("option", { value: "" }, "All regions"), [...regions].map((name) => h("option", {}, name)));
      region.value = chosen.region;
      const found = services.filter(matcher(search.value, chosen.region, health.value));
      more.hidden = found.length <= chosen.rows;
      patch(body,
        h("div", {}, unreachable.size > 0 && notice("warn", "This list is incomplete", `Could not ask ${[...unreachable].join(", ")}.`)),
        serviceList(found, services.length, chosen.rows));
    },
  });

  let typing = 0;
  let searching = new AbortController();
  function narrow() {
    chosen.rows = pageSize;
    remember({ q: search.value, region: chosen.region, health: health.value });
    list.redraw();
    clearTimeout(typing);
    searching.abort();
    searching = new AbortController();
    typing = setTimeout(showHits, typingPauseMS, hits, search.value, chosen.region, searching.signal);
  }
  search.addEventListener("input", narrow);
  health.addEventListener("change", narrow);
  region.addEventListener("change", () => {
    chosen.region = region.value;
    narrow();
  });
  more.addEventListener("click", () => {
    chosen.rows += 4 * pageSize;
    list.redraw();
  });
  narrow();
  return [heading("Catalog", "The services that you may see, in every region."), h("div", { class: "row", role: "search" }, search, region, health), hits, list.element, more];
}

async function listAll() {
  const all = { services: /** @type {Entry[]} */ ([]), unreachable: new Set() };
  let cursor;
  do {
    const page = await ask("reach.registry.list", { limit: 1000, cursor });
    all.services.push(...page.services);
    for (const region of page.unreachable ?? []) all.unreachable.add(region);
    cursor = page.next_cursor;
  } while (cursor);
  all.services.sort((a, b) => (a.service < b.service ? -1 : Number(a.service > b.service)));
  return all;
}

/** @param {Entry} entry */
const healthOf = ({ online, instances }) => (online === 0 ? "bad" : online < instances ? "warn" : "good");

/** @param {string} text @param {string} region @param {string} health @returns {(entry: Entry) => boolean} */
function matcher(text, region, health) {
  const words = text.toLowerCase().split(/\s+/);
  return (entry) => {
    const about = [entry.service, entry.namespace, entry.description, ...entry.operations].join("\n").toLowerCase();
    return (!region || entry.region === region) && (!health || healthOf(entry) === health) && words.every((word) => about.includes(word));
  };
}

/** @param {Entry[]} found @param {number} total @param {number} rows */
function serviceList(found, total, rows) {
  if (total === 0) {
    return card(null, null, empty("No services to show", "Start an agent, or register one with ", h("code", {}, "reach registry register -f FILE"), ". Only an admin sees the services that it may not call."));
  }
  const tally = h("span", { role: "status" }, found.length < total ? `${count(found.length)} of ${count(total)}` : count(total));
  return card("Services", tally, found.length === 0 ? empty("No service has these words", "Try fewer, or clear the filters.") : table(found.slice(0, rows),
    ["Service", (entry) => summary(link("catalog", entry.service, { region: entry.region, version: entry.version }), entry.service, entry.description), "lead"],
    ["Version", (entry) => entry.version, "quiet clip"],
    ["Region", (entry) => badge(entry.region)],
    ["Operations", (entry) => (entry.operations.length > 3 ? counted(entry.operations.length, "operation") : entry.operations.join(", ")), "quiet clip"],
    ["Health", (entry) => dot(entry.instances > 0 ? `${entry.online} of ${entry.instances} online` : "no instance", healthOf(entry))]));
}

/** @param {string} href @param {string} name @param {string} [description] */
const summary = (href, name, description) => [h("a", { href }, name), description && h("small", {}, description)];

/** Shows the operations that the hubs rank best. @param {Element} place @param {string} query @param {string} region @param {AbortSignal} signal */
async function showHits(place, query, region, signal) {
  try {
    /** @type {{hits: any[]}} */
    const { hits } = query.trim() ? await ask("reach.registry.search", { query, region, limit: 5 }, { signal }) : { hits: [] };
    patch(place, hits.length > 0 && card("Best matches", "operations, by meaning", table(hits,
      ["Operation", (hit) => summary(link("catalog", hit.service, { region: hit.region, version: hit.version, op: hit.operation }), `${hit.service}.${hit.operation}`, hit.description), "lead"],
      ["Region", (hit) => badge(hit.region)],
      ["Health", (hit) => (hit.online ? dot("online", "good") : dot("offline", "bad"))])));
  } catch (error) {
    if (!signal.aborted) patch(place, problem(/** @type {any} */ (error)));
  }
}
