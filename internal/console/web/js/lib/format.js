// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, maximumFractionDigits: 0, roundingPriority: "morePrecision" });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** Two digits of a small number, and the whole part of a large one. @param {number} n */
export const amount = (n) => brief.format(n);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${amount(share * 100)}%`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${amount(ms)} ms`;
  return ms < 60_000 ? `${amount(ms / 1000)} s` : `${count(ms / 60_000)} min`;
}

/** @param {string} stamp */
export const moment = (stamp) => new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} stamp */
export const clock = (stamp) => new Date(stamp).toLocaleTimeString(undefined, { hourCycle: "h23" });

/** Shortens a name in its middle, since names tend to differ at their ends. @param {string} name @param {number} most */
export function clipped(name, most) {
  const letters = [...name];
  const kept = (most - 1) >> 1;
  return letters.length > most ? [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("") : name;
}

/** @template T @param {T[]} items @param {(item: T) => number} measure */
export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
