// Which elements of a page can be picked, and how they are found again on a later visit.
import { isHidden } from "../widget/dom.js";
import { findBridgedAdapter } from "./bridged_adapter.js";

const IDENTIFYING_ATTRIBUTES = ["name", "id", "aria-label", "placeholder"];
const FIELD_SELECTOR = "input, textarea, select";
// How many levels a control's text box may be nested in the control.
const MAX_CONTROL_DEPTH = 3;

/** A password field is excluded even while the page shows it as text. */
const isTextField = (node) =>
  ["text", "search", "textarea"].includes(node.type) &&
  !/password|cc-|one-time-code/.test(node.getAttribute("autocomplete"));

const isNativeTagField = (node) => isTextField(node) || node.type === "select-multiple";

export const isTextSource = (node) => (isTextField(node) || node.isContentEditable) && node.checkVisibility();

/** Return the element that shows the tags of `field`, or undefined if no adapter can drive it. */
export function getTagControl(field) {
  try {
    return findBridgedAdapter(field)?.element ?? (isNativeTagField(field) && !isHidden(field) ? field : undefined);
  } catch {
    return undefined;
  }
}

/** Return whether `textBox` is the search box of a control whose tags are in a hidden field. */
function isSearchBox(textBox) {
  const isBackingField = (node) =>
    node?.matches(FIELD_SELECTOR) && isHidden(node) && !(node.type === "hidden" && textBox.name);
  let node = textBox.parentElement;
  if (textBox.name && !textBox.matches("[type=search], [role=combobox]")) return false;
  for (let depth = 0; depth < MAX_CONTROL_DEPTH && !node.matches("body, form"); depth++) {
    const fields = [...node.querySelectorAll(FIELD_SELECTOR)];
    if (fields.some((field) => field !== textBox && !isHidden(field))) return false;
    if (fields.some(isBackingField)) return true;
    if (node.previousElementSibling?.type !== "hidden" && isBackingField(node.previousElementSibling)) return true;
    node = node.parentElement;
  }
  return false;
}

/** Return the tag field whose control contains `target`, if an adapter can drive it. */
export function resolveTagField(target) {
  const fields = [...document.querySelectorAll(FIELD_SELECTOR)];
  const matches = fields.filter((field) => getTagControl(field)?.contains(target));
  // A control's own text box matches too.
  return matches.find((field) => getTagControl(field) !== field) ?? matches.find((field) => !isSearchBox(field));
}

/** Return the text field or rich-text editor that contains `target`. */
export function resolveTextSource(target) {
  const node = target.closest("[contenteditable]") ?? target;
  return isTextSource(node) ? node : undefined;
}

/** Return a locator for `findField`. One that relies on position is valid for this URL path only. */
export function createLocator(field) {
  const selectors = IDENTIFYING_ATTRIBUTES
    .filter((name) => field.getAttribute(name))
    .map((name) => `${CSS.escape(field.localName)}[${name}="${CSS.escape(field.getAttribute(name))}"]`);
  const containerId = field.isContentEditable && field.closest("[id]")?.id;
  if (containerId) selectors.push(`#${CSS.escape(containerId)} [contenteditable=true]`);
  const selector = selectors.find((candidate) => document.querySelectorAll(candidate).length === 1);
  if (selector) return { selector };

  const steps = [];
  for (let node = field; node !== document.body; node = node.parentElement) {
    const siblings = [...node.parentElement.children].filter((other) => other.tagName === node.tagName);
    steps.unshift(`${CSS.escape(node.localName)}:nth-of-type(${siblings.indexOf(node) + 1})`);
  }
  return { selector: `body > ${steps.join(" > ")}`, path: location.pathname };
}

/** Return the first element that matches `locator` and satisfies `predicate`. */
export function findField(locator, predicate) {
  if (!locator || (locator.path && locator.path !== location.pathname)) return;
  return [...document.querySelectorAll(locator.selector)].find(predicate);
}
