import { createElement } from "./dom.js";
import { CSS_TEXT } from "./styles.js";

let sharedSheet;

/** Put `container` in an open shadow root of `host`, with the widget's styles. */
export function mountInShadowRoot(host, container) {
  // A constructed style sheet needs no `style-src` in a Content-Security-Policy.
  if (!sharedSheet) (sharedSheet = new CSSStyleSheet()).replaceSync(CSS_TEXT);
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sharedSheet];
  root.append(container);
}

/** Return the root element of a widget or panel, with the event handling that both need. */
export function createContainer({ host, listen }, className, ...children) {
  const container = createElement("fieldset", { role: "none", class: className }, ...children);
  // Keep the focus where it is, and with it a phone's keyboard.
  listen(container, "mousedown", (event) => event.target.matches("input") || event.preventDefault());
  // A <label> around the host would forward every click to its own field.
  listen(container, "click", (event) => event.preventDefault());
  listen(container, "keydown", (event) => {
    const { key, target } = event;
    const stops = [...(target.closest(".field, .pills")?.querySelectorAll("button, input") ?? [])];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key] * (host.matches(":dir(rtl)") ? -1 : 1);
    if (step && !target.selectionEnd) stops[stops.indexOf(target) + step]?.focus();
    if (["Delete", "Backspace"].includes(key) && !event.repeat) {
      target.parentNode.querySelector(":scope > .dismiss")?.click();
    }
    // The page sees the host as the target, not a text field, and would run its shortcuts.
    if (event.defaultPrevented || key?.length === 1) event.stopPropagation();
  });
  return container;
}
