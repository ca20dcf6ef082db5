// JSON in which numbers keep every digit.

const exactJSON = /** @type {any} */ (JSON);

/** Whether this browser can read a number's own text. */
export const keepsDigits = "rawJSON" in JSON;

/**
 * Reads JSON. A number that JavaScript would write differently stays raw, and JSON.stringify writes it as it came.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  return exactJSON.parse(text, (/** @type {string} */ _, /** @type {unknown} */ value, /** @type {{source: string}} */ context) =>
    typeof value === "number" && String(value) !== context.source ? exactJSON.rawJSON(context.source) : value,
  );
}

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !exactJSON.isRawJSON(value);

/** Says why text is not JSON, or returns "". @param {string} text */
export function jsonProblem(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return `This is not JSON: ${/** @type {Error} */ (error).message}`;
  }
}

/** Escapes the characters that would hide or reorder others, so that JSON reads as it will run. @param {string} text */
export function revealed(text) {
  return text.replace(/\p{Cf}/gu, (hidden) => hidden.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join(""));
}
