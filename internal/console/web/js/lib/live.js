// Parts of a page that load their data, and keep it fresh.
import { h, patch } from "./dom.js";
import { problem } from "./parts.js";

/**
 * Runs work now and after each pause, while the tab is in view, until the signal ends or work returns false.
 * @param {AbortSignal} signal @param {number} pauseMS @param {() => Promise<boolean | void>} work
 */
export async function repeat(signal, pauseMS, work) {
  while (!signal.aborted && (await work()) !== false) {
    await new Promise((resume) => setTimeout(resume, pauseMS));
    if (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

/**
 * Holds what `show` draws from the data of `load`. When a load fails, the last good data stays, dimmed, under the reason.
 * @template Data
 * @param {AbortSignal} left Ends when the page is left.
 * @param {{load: () => Promise<Data>, show: (data: Data, body: HTMLElement) => void, everyMS?: number}} source
 */
export function live(left, { load, show, everyMS }) {
  const alert = h("div", { role: "alert" });
  const body = h("div", { class: "stack" }, h("p", { class: "loading" }, "Loading…"));
  /** @type {Data | undefined} */
  let data;
  let latest = 0;

  async function reload() {
    const turn = ++latest;
    let failure;
    try {
      const loaded = await load();
      if (turn === latest) data = loaded;
    } catch (error) {
      failure = /** @type {import("./api.js").Failure} */ (error);
    }
    if (turn !== latest || left.aborted) return true;
    patch(alert, failure && problem(failure));
    body.classList.toggle("stale", Boolean(failure));
    if (data) show(data, body);
    else patch(body);
    return failure?.reason !== "permission_denied";
  }

  if (everyMS) repeat(left, everyMS, reload);
  else reload();
  return { element: h("div", { class: "stack" }, alert, body), reload, redraw: () => data && show(data, body) };
}
