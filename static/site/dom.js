const ICONS_URL = new URL("icons.svg", import.meta.url);
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const getById = (id) => document.getElementById(id);

export const getPart = (container, name) => container.querySelector(`[data-part=${name}]`);

export const cloneTemplate = (id) => document.importNode(getById(id).content.firstElementChild, true);

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

export function createSvgElement(tagName, attributes, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tagName);
  for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
  element.append(...children);
  return element;
}

export function createIcon(name) {
  const symbol = createSvgElement("use", { href: `${ICONS_URL}#${name}` });
  return createSvgElement("svg", { class: "icon", "aria-hidden": true }, symbol);
}

/** Set `text` only if it differs, so that a live region does not repeat it. An empty `text` hides `element`. */
export function setMessage(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}
