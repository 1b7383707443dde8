import { createElement, setAttributes } from "./dom.js";
import { normalizeTag, makeTagKey } from "./tags.js";

/** The listbox of the combobox `textBox`. No option is active until an arrow key is pressed. */
export function createAutocomplete({ api, store, getLabel, announce, render }, textBox, onSelect) {
  const node = createElement("div", { id: "options", role: "listbox", tabindex: -1, hidden: "" });
  let names = [], activeIndex, timer, latestRequestId = 0;

  function activateOption(index) {
    activeIndex = index;
    [...node.children].forEach((option, i) => (option.ariaSelected = i === index));
    node.children[index]?.scrollIntoView({ block: "nearest" });
    setAttributes(textBox, { "aria-activedescendant": node.children[index]?.id });
  }

  function showMatches(matches, spelling) {
    names = matches.map((match) => match.name);
    node.replaceChildren(...matches.map((match, i) => {
      const { name, uses } = match;
      const content = match === spelling
        ? [getLabel("spelling", name, uses)]
        : [createElement("bdi", {}, name), " ", createElement("small", {}, uses.toLocaleString())];
      const option = createElement("div", { id: `option${i}`, role: "option" }, ...content);
      option.onclick = () => onSelect(name);
      return option;
    }));
    node.ariaLabel = getLabel("completions", "", names.length);
    node.hidden = !names.length;
    textBox.ariaExpanded = !node.hidden;
    if (!node.hidden) announce(node.ariaLabel);
    activateOption(-1);
    render();
  }

  /** Cancel the pending request, and return the id for the next. */
  function cancelRequest() {
    clearTimeout(timer);
    return ++latestRequestId;
  }

  function close() {
    cancelRequest();
    showMatches([]);
  }

  function requestMatches() {
    const query = normalizeTag(textBox.value), requestId = cancelRequest();
    if (!query) return close();
    activateOption(-1);
    timer = setTimeout(async () => {
      const { results = [], spelling } = await api.complete(query).catch(() => ({}));
      if (requestId !== latestRequestId) return;
      const matches = [spelling, ...results.filter((match) => match.name !== spelling?.name)];
      showMatches(matches.filter((match) => match && !store.tags.has(makeTagKey(match.name))), spelling);
    }, 100);
  }

  /** Return whether `key` was handled. */
  function handleKey(key) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key], stopCount = names.length + 1;
    if (step && node.hidden) requestMatches();
    else if (step) activateOption(((activeIndex + 1 + step + stopCount) % stopCount) - 1);
    else if (key === "Enter" && names[activeIndex]) onSelect(names[activeIndex]);
    else if (key === "Escape" && !node.hidden) close();
    else return false;
    return true;
  }

  return { node, requestMatches, close, handleKey };
}
