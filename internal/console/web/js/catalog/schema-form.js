// Builds a form from a schema. It gives JSON text, so that a number is sent as it was typed.
import { h } from "../lib/dom.js";
import { field, input, jsonBox, select } from "../lib/fields.js";

/** @typedef {import("./schema.js").Member} Member */
/** @typedef {{element: Element, read: () => string}} Control `read` gives "" for a member to leave out. */

const jsonNumber = String.raw`\s*-?(0|[1-9]\d*)(\.\d+)?([eE][+\-]?\d+)?\s*`;

/** @param {Member[]} members @param {boolean} [needed] Whether the object must be sent, and so its required members too. @returns {Control} */
export function objectForm(members, needed = true) {
  const controls = members.map((member) => memberControl(member, needed && member.required));
  return {
    element: h("div", { class: "pairs" }, controls.map((control) => control.element)),
    read() {
      const given = controls.flatMap((control, i) => (control.read() ? `${JSON.stringify(members[i].name)}:${control.read()}` : []));
      return given.length > 0 || needed ? `{${given.join(",")}}` : "";
    },
  };
}

/** @param {Member} member @param {boolean} required @returns {Control} */
function memberControl(member, required) {
  const label = [member.name, " ", h("span", { class: "quiet" }, member.type, member.required && ", required")];
  if (member.members.length > 0) {
    const { element, read } = objectForm(member.members, required);
    return { element: h("fieldset", { class: "nested" }, h("legend", {}, label), element), read };
  }
  const { element, read } = valueControl(member, required);
  return { element: field(label, element), read };
}

/** @param {Member} member @param {boolean} required @returns {Control} */
function valueControl({ name, type, schema }, required) {
  const attributes = { "data-member": name, required, placeholder: "default" in schema && JSON.stringify(schema.default) };
  const choices = Array.isArray(schema.enum) ? schema.enum : type === "boolean" && [true, false];
  if (type === "string" && !choices) {
    // An empty string is a value too, so a required one may be left blank.
    const element = input({ ...attributes, required: false });
    return { element, read: () => (element.value || required ? JSON.stringify(element.value) : "") };
  }
  let element;
  if (choices) {
    element = select(attributes, [["", ""], ...choices.map(option)]);
  } else if (type === "number" || type === "integer") {
    element = input({ ...attributes, pattern: jsonNumber, title: "A number, such as 12 or -0.5" });
  } else {
    element = jsonBox({ ...attributes, rows: 2, placeholder: attributes.placeholder || (type === "array" ? "JSON, such as [1, 2]" : "JSON") });
  }
  return { element, read: () => element.value.trim() };
}

/** @param {unknown} value @returns {[string, string]} */
const option = (value) => [JSON.stringify(value), typeof value === "string" ? value : JSON.stringify(value)];
