// Builds and updates elements. Every string becomes text, never markup.

/** @typedef {any} Content A node, text or a list of these. Null, undefined, false and "" are left out. */
/** @typedef {Record<string, any>} Attributes A name that starts with "on" is an event. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...Content} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} [attributes] @param {...Content} content */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** Returns an element that is known to exist. @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * Gives parent new content, but keeps the nodes that it can, and with them the focus and the selection.
 * Kept nodes keep their old listeners, so it is for content that has none.
 * @param {Element} parent @param {...Content} content
 */
export function patch(parent, ...content) {
  const wanted = nodes(content);
  const present = [...parent.childNodes];
  for (const extra of present.slice(wanted.length)) extra.remove();
  wanted.forEach((node, i) => {
    const old = present[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof Element && node instanceof Element) patchElement(old, node);
    else old.nodeValue = node.nodeValue;
  });
}

/** @param {Element} old @param {Element} wanted */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) set(old, name, value);
  patch(old, [...wanted.childNodes]);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Content} content */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (given(value)) set(element, name, value === true ? "" : String(value));
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

/** The content security policy admits a style only through the style object. @param {Element} element @param {string} name @param {string} value */
function set(element, name, value) {
  if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {unknown} value */
const given = (value) => value !== null && value !== undefined && value !== false;

/** @param {Content} content @returns {Node[]} */
function nodes(content) {
  return [content]
    .flat(Infinity)
    .filter((part) => given(part) && part !== "")
    .map((part) => (part instanceof Node ? part : document.createTextNode(String(part))));
}
