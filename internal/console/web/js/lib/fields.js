// The controls of forms.
import { h } from "./dom.js";
import { jsonProblem } from "./json.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./dom.js").Attributes} Attributes */

/** @param {Content} label @param {Element} control @param {Content} [hint] */
export function field(label, control, hint) {
  return h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));
}

/** @param {Attributes} attributes */
export const input = (attributes) => h("input", { autocomplete: "off", spellcheck: "false", ...attributes });

/** @param {Attributes} attributes @param {[value: string, label: string][]} options @param {string | null} [chosen] */
export function select(attributes, options, chosen) {
  return h("select", attributes, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/** A box that keeps its form from being sent until it is empty or holds JSON. @param {Attributes} attributes @param {string} [text] */
export function jsonBox(attributes, text = "") {
  const box = h("textarea", { rows: 3, spellcheck: "false", ...attributes }, text);
  const check = () => box.setCustomValidity(box.value.trim() && jsonProblem(box.value));
  box.addEventListener("input", check);
  check();
  return box;
}

/** A form that runs `submit` in place of leaving the page. @param {Attributes} attributes @param {() => void} submit @param {...Content} content */
export function form(attributes, submit, ...content) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, content);
}

/** Returns the named controls that are filled in. @param {HTMLFormElement} source @returns {Record<string, string>} */
export function filled(source) {
  return Object.fromEntries([...new FormData(source)].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value));
}

/** A row of buttons of which one is pressed. @param {string} label @param {[value: string, label: string][]} options @param {string} chosen @param {(value: string) => void} choose */
export function switcher(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const button = h("button", { type: "button", "aria-pressed": String(value === chosen) }, text);
    button.addEventListener("click", () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      choose(value);
    });
    return button;
  });
  return h("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}
