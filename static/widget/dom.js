/** Set each attribute, or remove it if its value is null or undefined. */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

export function createElement(name, attributes, ...children) {
  const node = document.createElement(name);
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}

/** Return a button that calls `onClick`, only once for a double click. */
export function createButton(attributes, onClick, ...children) {
  const node = createElement("button", attributes, ...children);
  node.onclick = (event) => event.detail > 1 || onClick();
  return node;
}

/** Like `replaceChildren`, but leave nodes that are in order attached, so that they keep focus. */
export function reconcileChildren(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Fix the height of `node` at its current value while `isLocked`. */
export function lockHeight(node, isLocked) {
  node.style.height = isLocked ? getComputedStyle(node).height : "";
}

export function dispatchChange(field) {
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

/** Set the value of a text field, and fire the events that typing would. */
export function setValue(field, value) {
  if (field.value === value) return;
  // React ignores a value that is set through the element's own property.
  Reflect.set(Object.getPrototypeOf(field), "value", value, field);
  dispatchChange(field);
}

/** Return whether `field` itself, rather than an ancestor, is hidden, as by a replacing control. */
export const isHidden = (field) =>
  field.ariaHidden === "true" ||
  getComputedStyle(field).display === "none" ||
  (field.checkVisibility() && field.offsetWidth < 3);

/** Wrap `draw` to run only when no pointer is down, so that the target of a click cannot move. */
export function deferWhilePressed(draw, listen) {
  let isPressed, isDeferred;
  function render() {
    isDeferred = isPressed;
    if (!isPressed) draw();
  }
  const types = "pointerdown pointerup pointermove pointercancel mousedown mouseup keydown";
  listen(window, types, (event) => {
    isPressed = event.buttons > 0;
    // On a touch screen, `click` can follow `pointerup` by 300 ms.
    if (isDeferred && !isPressed) setTimeout(render, event.pointerType === "touch" ? 350 : 0);
  }, true);
  return render;
}
