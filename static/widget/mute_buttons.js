import { createButton, createElement, reconcileChildren } from "./dom.js";

/** The "Never suggest" buttons of rejected tags. `onMute(tag)` stores the choice, or throws. */
export function createMuteButtons({ store, getLabel, announce, render }, onMute) {
  const node = createElement("div", { class: "mute" });
  const buttons = new WeakMap();

  function createMuteButton({ tag }) {
    const button = createButton({}, async () => {
      if (button.ariaDisabled) return;
      // Unlike `disabled`, this keeps the focus on the button.
      button.ariaDisabled = true;
      store.error = "";
      try {
        await onMute(tag);
        announce((button.textContent = getLabel("muted", tag)));
      } catch {
        button.ariaDisabled = null;
        store.error = getLabel("muteFailed", tag);
      }
      render();
    }, getLabel("mute", tag));
    return button;
  }

  /** Show one button for each rejected tag among `keys`. */
  function draw(keys) {
    const items = onMute ? keys.flatMap((key) => store.rejected.get(key) ?? []) : [];
    for (const item of items) if (!buttons.has(item)) buttons.set(item, createMuteButton(item));
    reconcileChildren(node, items.map((item) => buttons.get(item)));
  }

  return { node, draw };
}
