import { createAutocomplete } from "./autocomplete.js";
import { createButton, createElement, lockHeight, reconcileChildren } from "./dom.js";
import { parseToken, splitHashtags, splitTokens } from "./tags.js";

const MAX_SPELLING_CHECKS = 5; // For one paste.

/** The chips and the text box. */
export function createTagInput(controller, separator, getSeenListId) {
  const { api, store, getLabel, announce, render, listen } = controller;
  const chips = new WeakMap(), spellingPrompts = new WeakMap();
  const textBox = createElement("input", {
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": "options",
    "aria-expanded": false,
    "aria-describedby": "error help",
    autocomplete: "off",
    autocapitalize: "off",
    enterkeyhint: "enter",
    dir: "auto",
  });
  const chipList = createElement("div", { class: "chips" });
  const node = createElement("div", { class: "field" }, chipList, textBox);
  const tokenize = (text, isPartial) =>
    splitTokens(text, `,\t${separator}`, isPartial).flatMap(splitHashtags);
  const addTypedTag = (tag) => store.addTag(tag, "typed", getSeenListId());
  const autocomplete = createAutocomplete(controller, textBox, (tag) => {
    if (addTypedTag(tag)) textBox.value = "";
    autocomplete.close();
  });

  function createChip(content, dismissLabel, onDismiss) {
    const dismissButton = createButton({ class: "dismiss", "aria-label": dismissLabel }, onDismiss);
    return createElement("span", { class: "chip" }, content, dismissButton);
  }

  async function checkSpelling(key) {
    const item = store.tags.get(key);
    const { spelling } = await api.complete(item.tag).catch(() => ({}));
    if (!spelling || store.tags.get(key) !== item) return;
    const message = getLabel("spelling", spelling.name, spelling.uses);
    const replaceButton = createButton({}, () => {
      store.removeTag(key);
      addTypedTag(spelling.name);
    }, message);
    const prompt = createChip(replaceButton, getLabel("keep", item.tag), () => {
      spellingPrompts.delete(item);
      render();
    });
    prompt.className = "pill";
    spellingPrompts.set(item, prompt);
    announce(message);
    render();
  }

  /**
   * Add the tags in `text`, and return whether all were valid. Invalid tokens stay in the text box,
   * and so does the last token if `isPartial`.
   */
  function commitText(text, isPartial) {
    const tokens = tokenize(text, isPartial);
    const pendingTokens = isPartial ? [tokens.pop()] : [];
    const previousCount = store.tags.size;
    store.error = "";
    const invalidTokens = tokens.filter((token) => !addTypedTag(parseToken(token)));
    if (invalidTokens.length < tokens.length || !isPartial) {
      textBox.value = [...invalidTokens, ...pendingTokens].join(",").trimStart();
    }
    [...store.tags.keys()].slice(previousCount, previousCount + MAX_SPELLING_CHECKS).forEach(checkSpelling);
    if (isPartial) autocomplete.requestMatches();
    else autocomplete.close();
    render();
    return !invalidTokens.length;
  }

  const commit = () => commitText(textBox.value);

  listen(textBox, "input compositionend", (event) => {
    event.stopPropagation();
    if (event.isComposing) autocomplete.requestMatches();
    else commitText(textBox.value, true);
  });
  listen(textBox, "paste", (event) => {
    const text = event.clipboardData.getData("text"), { value } = textBox;
    if (tokenize(text).length < 2) return;
    event.preventDefault();
    commitText(value.slice(0, textBox.selectionStart) + text + value.slice(textBox.selectionEnd));
  });
  // When the window loses focus, the text box stays the active element, and its text is kept.
  listen(textBox, "blur", () => textBox.getRootNode().activeElement === textBox || commit());
  listen(node, "click", (event) => event.target === node && textBox.focus());
  listen(textBox, "keydown", (event) => {
    const { key } = event;
    // Safari ends a composition before the `keydown` of its Enter, whose `keyCode` is 229.
    if (event.isComposing || event.keyCode === 229) return;
    if (autocomplete.handleKey(key)) event.preventDefault();
    else if (key === "Enter") {
      event.preventDefault();
      commit();
    } else if (key === "Backspace" && !textBox.value && !event.repeat) {
      store.removeTag([...store.tags.keys()].pop());
    }
  });

  /** If `isHeightLocked`, the field scrolls, because growing would move the suggestions. */
  function draw(isHeightLocked) {
    lockHeight(node, isHeightLocked);
    reconcileChildren(chipList, [...store.tags].flatMap(([key, item]) => {
      const { tag } = item;
      if (!chips.has(item)) {
        const onDismiss = () => store.removeTag(key);
        chips.set(item, createChip(createElement("bdi", {}, tag), getLabel("remove", tag), onDismiss));
      }
      return [chips.get(item), spellingPrompts.get(item) ?? []].flat();
    }));
    // The chips are one tab stop.
    chipList.querySelectorAll(".chip button").forEach((button, i) => {
      button.tabIndex = i === store.tags.size - 1 ? 0 : -1;
    });
    node.scrollTop = node.scrollHeight;
  }

  return { node, textBox, autocomplete, commit, draw };
}
