// Reads as much of a JSON Schema as a form or a table needs. The hub does the validating.
import { isObject } from "../lib/json.js";

/** @typedef {{name: string, required: boolean, type: string, schema: Record<string, any>, members: Member[]}} Member */

// A schema may contain itself, or have thousands of members.
const limits = { depth: 3, members: 200, references: 16 };

/** Returns the members of an object's schema, with their own below them. @param {unknown} root @returns {Member[]} */
export function membersOf(root) {
  let room = limits.members;
  /** @param {Record<string, any>} object @param {number} depth @returns {Member[]} */
  function below(object, depth) {
    const properties = isObject(object.properties) ? Object.entries(object.properties) : [];
    if (depth >= limits.depth || properties.length > room) return [];
    room -= properties.length;
    return properties.map(([name, raw]) => {
      const schema = resolve(raw, root);
      const required = Array.isArray(object.required) && object.required.includes(name);
      return { name, required, type: typeOf(schema), schema, members: below(schema, depth + 1) };
    });
  }
  return below(resolve(root, root), 0);
}

/** Follows local references, and sees through "this or null". @param {unknown} raw @param {any} root @returns {Record<string, any>} */
function resolve(raw, root) {
  let schema = isObject(raw) ? raw : {};
  for (let step = 0; step < limits.references; step++) {
    const { $ref, anyOf, ...own } = schema;
    const choices = Array.isArray(anyOf) ? anyOf.filter((choice) => choice?.type !== "null") : [];
    const target = typeof $ref === "string" && $ref.startsWith("#") ? pointedAt(root, $ref) : choices.length === 1 && choices[0];
    if (!isObject(target)) break;
    schema = { ...target, ...own };
  }
  return schema;
}

/** @param {any} root @param {string} reference */
function pointedAt(root, reference) {
  return reference.split("/").slice(1).reduce((node, key) => node?.[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/** @param {Record<string, any>} schema */
function typeOf(schema) {
  return [schema.type].flat().filter((type) => type && type !== "null").join(" or ") || (schema.properties ? "object" : "any");
}
