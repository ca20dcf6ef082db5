// Asks the hub, through the console's relay.
import { parse } from "./json.js";

/** A hub's refusal, or a failure to reach the console. */
export class Failure extends Error {
  /** @param {string} message @param {Record<string, any>} data The data of a JSON-RPC error. */
  constructor(message, data) {
    super(message);
    this.reason = data.reason;
    this.data = data;
  }
}

/**
 * Moves a token from the address to the storage of this origin, which includes the port.
 * Addresses can then be shared, and opened in other tabs.
 */
export function adoptToken() {
  const token = location.hash.match(/^#token=(\w+)$/)?.[1];
  if (token) {
    localStorage.setItem("token", token);
    history.replaceState(null, "", "#/map");
  }
}

/**
 * @param {string} method
 * @param {object} [params]
 * @param {{signal?: AbortSignal, payload?: string}} [options] The payload is JSON text, and is sent as it is.
 * @returns {Promise<any>}
 */
export async function ask(method, params = {}, { signal, payload } = {}) {
  const members = [JSON.stringify(params).slice(1, -1), payload && `"payload":${payload}`].filter(Boolean);
  let answer;
  try {
    const response = await fetch("rpc", {
      method: "POST",
      headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" },
      body: `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{${members.join(",")}}}`,
      signal,
    });
    answer = parse(await response.text());
  } catch {
    throw signal?.aborted
      ? new Failure("You stopped waiting for the answer.", { reason: "cancelled", executed: "unknown" })
      : new Failure("If `reach ui` or `reach dev` has stopped, start it again and open the new address.", { reason: "console_gone", executed: "unknown" });
  }
  if (answer.error) throw new Failure(answer.error.message, answer.error.data);
  return answer.result;
}
