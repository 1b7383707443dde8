import { isHidden } from "./dom.js";

const EDITOR_SELECTOR = "[contenteditable]:not([contenteditable=false]), iframe";

const findEditor = (node) => (node?.matches(EDITOR_SELECTOR) ? node : node?.querySelector(EDITOR_SELECTOR));

/** Return the text of a form field, a rich-text editor, or the container of an editor. */
function readElementText(node) {
  const isField = node.matches("input, textarea");
  if (isField && (node.type === "hidden" || !isHidden(node))) return node.value;
  // An editor that replaces a text area follows it, and updates it only on submit.
  const editor = findEditor(isField ? node.nextElementSibling : node);
  return (editor?.contentDocument?.body ?? editor)?.innerText ?? node.value ?? node.innerText;
}

/** Return the first `maxLength` characters of `source`: text, an element, or a getter of either. */
export function readText(source, maxLength) {
  const value = typeof source === "function" ? source() : source;
  const text = value?.nodeType ? readElementText(value) : (value ?? "");
  // The cut may split a surrogate pair.
  return text.trim().slice(0, maxLength).toWellFormed();
}
