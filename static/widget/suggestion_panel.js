// The suggestion panel: suggestions below a field that the host page keeps control of.
import { createController } from "./controller.js";
import { createContainer, mountInShadowRoot } from "./shadow_root.js";
import { createSuggestionList } from "./suggestion_list.js";
import { isSameTag } from "./tags.js";

// How long the host has to show an added tag, in milliseconds.
const ADD_TIMEOUT = 700;
// The debounce delay of suggestion requests while the user types in the field.
const TYPING_DELAY = 300;

/** Return the outermost element that is barely taller than `control`, so that no row is split. */
function findRow(field, control) {
  // Some controls hide their field with a sibling selector, so nothing may come between the two.
  let row = control.nextElementSibling === field ? field : control;
  const isRow = (node) =>
    !node.matches("body, form, dialog, td, li") && node.offsetHeight && node.offsetHeight < control.offsetHeight + 24;
  while (isRow(row.parentElement)) row = row.parentElement;
  return row;
}

/**
 * Show suggestions for `field`, whose tags `adapter` reads and changes.
 *
 * @param {import("./types.js").Adapter} adapter
 */
export function attachPanel(field, adapter, options, mount = mountInShadowRoot) {
  const controller = createController(field, options, {
    readTags: () => adapter.getTags(),
    onRemove(tag) {
      loggedTags.delete([...loggedTags].find((name) => isSameTag(name, tag)));
      adapter.removeTag(tag);
    },
    draw() {
      container.disabled = isDisabled();
      suggestionList.draw();
    },
    showResponse: (response) => suggestionList.showResponse(response),
  });
  const { store, getLabel, log, render, listen, host } = controller;
  const suggestionList = createSuggestionList(controller, { onAccept: addSuggestions, onMute: options.onMute });
  const container = createContainer(controller, "panel", suggestionList.node, controller.alert, controller.status);
  const isDisabled = () => Boolean(field.disabled || field.readOnly);
  // Suggestions that were passed to the adapter, and that the host does not hold yet.
  const pendingSuggestions = new Set();
  let loggedTags = new Set(), isAdding, isUserEditing;

  function addSuggestions(suggestions) {
    store.error = "";
    isAdding = true;
    for (const suggestion of suggestions) {
      pendingSuggestions.add(suggestion);
      try {
        adapter.addTag(suggestion.tag);
      } catch (error) {
        console.warn("Tagsite:", error);
      }
    }
    isAdding = false;
    sync();
    setTimeout(() => {
      sync();
      const refused = suggestions.filter((suggestion) => pendingSuggestions.delete(suggestion));
      if (refused.length) store.error = getLabel("notAdded", refused.map(({ tag }) => tag).join(", "));
      render();
    }, ADD_TIMEOUT);
  }

  /** Log the user's edits in the host's control since the last call. A script's are not logged. */
  function logEdits() {
    const includesTag = (tags, tag) => [...tags].some((name) => isSameTag(name, tag));
    const { tags, origins } = store.getState();
    if (isUserEditing) {
      for (const tag of tags) {
        const isNew = !loggedTags.has(tag) && origins[tag] === "typed" && !includesTag(loggedTags, tag);
        if (isNew) log.recordEvent("typed", tag, suggestionList.getSeenListId());
      }
      for (const tag of loggedTags) {
        if (!Object.hasOwn(origins, tag) && !includesTag(tags, tag)) log.recordEvent("removed", tag);
      }
    }
    loggedTags = new Set(tags);
  }

  function sync() {
    if (isAdding || controller.signal.aborted) return;
    const accepted = [...pendingSuggestions].filter(({ tag }) =>
      adapter.getTags().some((name) => isSameTag(name, tag)),
    );
    for (const suggestion of accepted) pendingSuggestions.delete(suggestion);
    if (accepted.length) store.acceptSuggestions(accepted);
    controller.publishChanges();
    // While a text field has focus, its last tag may be incomplete.
    const isTyping = field.matches(":focus");
    controller.sync(isTyping ? TYPING_DELAY : 0);
    if (accepted.length || !isTyping) logEdits();
    if (container.disabled !== isDisabled()) render();
  }

  function flushEdits() {
    sync();
    logEdits();
  }

  listen(adapter.element, "input keydown pointerdown", (event) => (isUserEditing ||= event.isTrusted), true);
  // After the control's own listeners, and after the changes of the current task.
  listen(field, "input change", () => queueMicrotask(sync));
  listen(container, "click", flushEdits, true);
  listen(window, "submit", ({ target }) => {
    if (target !== field.form) return;
    flushEdits();
    isUserEditing = false;
    controller.reportSubmit();
  }, true);

  mount(host, container);
  findRow(field, adapter.element).after(host);
  flushEdits();
  store.setState(options);
  return Object.assign(controller.handle, { sync, destroy: controller.destroy });
}
