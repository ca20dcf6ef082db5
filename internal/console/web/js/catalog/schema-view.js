// Shows a schema as a list of members, with its source a click away.
import { h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { code } from "../lib/parts.js";
import { membersOf } from "./schema.js";

const constraints = ["enum", "format", "pattern", "minimum", "maximum", "minLength", "maxLength", "default"];

/** @param {string} title @param {unknown} schema */
export function describeSchema(title, schema) {
  const members = membersOf(schema);
  return h("section", { class: "stack tight" },
    h("h3", {}, title),
    memberList(members),
    schema === undefined
      ? h("p", { class: "quiet" }, "Any JSON: there is no schema.")
      : h("details", { open: members.length === 0 }, h("summary", {}, "JSON Schema"), code(pretty(schema))));
}

/** @param {import("./schema.js").Member[]} members @returns {import("../lib/dom.js").Content} */
function memberList(members) {
  return members.length > 0 && h("ul", { class: "members" }, members.map(({ name, type, required, schema, members: inner }) => {
    const limits = constraints.filter((key) => key in schema).map((key) => `${key} ${JSON.stringify(schema[key])}`);
    return h("li", {},
      h("div", { class: "row tight" }, h("code", {}, name), h("span", { class: "quiet" }, type), required && h("span", { class: "required" }, "required")),
      h("small", {}, [schema.description, ...limits].filter(Boolean).join(" · ")),
      memberList(inner));
  }));
}
