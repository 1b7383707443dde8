import { createButton, createElement } from "../widget/dom.js";
import { mountInClosedRoot } from "./closed_root.js";

const BANNER_CSS = `:host { all: initial !important }
div { display: flex; align-items: center; gap: 16px; margin: 12px auto auto; padding: 10px 16px;
  border: 0; border-radius: 10px; background: #0f766e; color: #fff; box-shadow: 0 4px 16px #0005;
  max-width: calc(100vw - 56px); font: 15px/1.3 system-ui, sans-serif }
button { padding: 6px 12px; border: 1px solid; border-radius: 8px; background: none; color: inherit;
  font: inherit; cursor: pointer }`;

/**
 * Show `prompt` until the user clicks, or presses Enter in, an element for which `resolveField`
 * returns a field. Resolve with that field, or with undefined if the user cancels.
 */
export function pickElement({ prompt, errorMessage, resolveField }) {
  const { promise, resolve } = Promise.withResolvers(), abortController = new AbortController();
  const host = createElement("tagsite-picker", {});
  const message = createElement("span", {}, prompt);
  const cancelButton = createButton({}, () => resolve(), "Cancel");
  const banner = createElement("div", { popover: "manual", role: "alert" }, message, cancelButton);
  mountInClosedRoot(host, BANNER_CSS, banner);
  // Outside an open modal dialog, the button would be inert.
  (document.querySelector(":modal") ?? document.body).append(host);
  banner.showPopover();

  function handleEvent(event) {
    const { type, target, key, isTrusted } = event;
    if (!isTrusted || target === host || (key && !["Enter", "Escape"].includes(key))) return;
    const field = resolveField(target);
    if (key === "Escape") resolve();
    else if (!field) {
      // The event goes through, because it may be what reveals the field.
      if (type !== "mousedown") message.textContent = errorMessage;
      return;
    } else if (type !== "mousedown") resolve(field);
    else if (field.contains(target) && !field.multiple) return; // A text field gets the focus.
    // Stopping `mousedown` keeps a control from opening its dropdown or changing its selection.
    event.preventDefault();
    event.stopPropagation();
  }
  for (const type of ["mousedown", "click", "keydown"]) {
    window.addEventListener(type, handleEvent, { capture: true, signal: abortController.signal });
  }
  return promise.finally(() => {
    abortController.abort();
    host.remove();
  });
}
