import { createButton, createElement, lockHeight, reconcileChildren, setAttributes } from "./dom.js";
import { createMuteButtons } from "./mute_buttons.js";
import { makeTagKey } from "./tags.js";

// A suggestion counts as seen once this fraction of it is in the viewport.
const SEEN_RATIO = 0.75;

// The element of the list under the pointer, among all lists on the page. A change is broadcast.
let hoveredList;
const hoverListeners = new Set();

function setHoveredList(node) {
  if (hoveredList === node) return;
  hoveredList = node;
  for (const listener of hoverListeners) listener();
}

/**
 * The suggestions and their toolbar. While the list has the pointer or the focus, its pills keep
 * their positions and new ones are appended. Other lists keep their height while it has the pointer.
 */
export function createSuggestionList(controller, { onAccept, onMute, isCovered }) {
  const { store, getLabel, log, announce, render, listen } = controller;
  const visibility = new WeakMap(), toggles = { reasons: false, more: false, showRejected: false };
  let pills = new Map(), suggestions = [], chosenCount = 0, listId, seenCount = 0;
  let note = getLabel("loading"), lastInsideClick;

  const isUndecided = ({ key }) => !store.tags.has(key) && !store.rejected.has(key);
  const getUndecidedPills = () => [...pills.values()].filter(isUndecided);
  const getChosenPills = () => getUndecidedPills().filter((pill) => pill.isChosen);
  const createControl = (name, onClick) => createButton({}, () => {
    onClick();
    render();
  }, getLabel(name));
  const createToggle = (name) => createControl(name, () => (toggles[name] = !toggles[name]));
  const controls = {
    reasons: createToggle("reasons"),
    more: createToggle("more"),
    showRejected: createToggle("showRejected"),
    undo: createControl("undo", () => store.getLastDecision().forEach(store.undoDecision)),
    acceptAll: createControl("acceptAll", () => onAccept(getChosenPills())),
  };
  const heading = createElement("b", { id: "title" }, getLabel("suggestions"));
  const toolbar = createElement("div", { class: "toolbar" }, heading, ...Object.values(controls));
  const body = createElement("div", { class: "pills" });
  const message = createElement("p", {});
  const muteButtons = createMuteButtons(controller, onMute);
  const node = createElement("div", { role: "group", "aria-labelledby": "title" }, toolbar, body, muteButtons.node);
  const isHovered = () => hoveredList === body;

  const seenObserver = new IntersectionObserver((entries) => {
    for (const { target, intersectionRatio } of entries) {
      visibility.set(target, intersectionRatio >= SEEN_RATIO);
    }
    if (!listId || document.hidden || isCovered?.()) return;
    let count = 0;
    while (visibility.get(pills.get(suggestions[count]?.key)?.node)) count++;
    if (count > seenCount) log.recordEvent("seen", undefined, listId, (seenCount = count));
  }, { threshold: SEEN_RATIO });

  function createPill(key, tag) {
    const pill = { key, tag, reason: createElement("small", {}) };
    const createDecisionButton = (name, className, onDecide, ...children) =>
      createButton({ class: className, "aria-label": getLabel(name, tag) }, () => {
        const wasPressed = pill[name].ariaPressed === "true";
        store.undoDecision(key);
        if (!wasPressed) onDecide();
        render();
      }, ...children);
    pill.accept = createDecisionButton("accept", "accept", () => onAccept([pill]), createElement("bdi", {}, tag));
    pill.reject = createDecisionButton("reject", "dismiss", () => store.rejectSuggestion(pill));
    pill.node = createElement("span", { class: "pill" }, pill.accept, pill.reject, pill.reason);
    return pill;
  }

  function updatePills() {
    const items = new Map();
    for (const suggestion of toggles.more ? suggestions : suggestions.slice(0, chosenCount)) {
      if (isUndecided(suggestion)) items.set(suggestion.key, suggestion);
    }
    if (toggles.showRejected) for (const [key, item] of store.rejected) items.set(key, item);
    const previousPills = pills;
    pills = new Map(isHovered() || body.matches(":focus-within") ? previousPills : []);
    for (const [key, { tag, reason, list }] of items) {
      const pill = previousPills.get(key) ?? createPill(key, tag);
      pill.list = list;
      // A new reason could change the width of a pill under the pointer.
      if (!pills.has(key)) pill.accept.title = pill.reason.textContent = reason ?? "";
      pills.set(key, pill);
    }
    for (const { key, chosen } of suggestions) if (pills.has(key)) pills.get(key).isChosen = chosen;
  }

  function getEmptyMessage() {
    if (note) return note;
    if (!chosenCount && !store.tags.size) return getLabel("firstTag");
    return getLabel(!chosenCount && suggestions.length ? "noneChosen" : "empty");
  }

  function draw() {
    lockHeight(body, hoveredList?.isConnected && !isHovered());
    updatePills();
    // Observing again triggers one callback for the whole list.
    seenObserver.disconnect();
    for (const [key, pill] of pills) {
      seenObserver.observe(pill.node);
      pill.node.classList.toggle("unchosen", !pill.isChosen);
      pill.accept.ariaPressed = store.tags.has(key);
      pill.reject.ariaPressed = store.rejected.has(key);
      pill.reason.hidden = !toggles.reasons;
    }
    message.textContent = getEmptyMessage();
    reconcileChildren(body, pills.size ? [...pills.values()].map((pill) => pill.node) : [message]);
    muteButtons.draw(toggles.showRejected ? [...store.rejected.keys()] : store.getLastDecision());

    const isEnabled = {
      reasons: pills.size,
      more: suggestions.length > chosenCount,
      showRejected: store.rejected.size,
      undo: store.getLastDecision().length,
      acceptAll: getChosenPills().length,
    };
    for (const [name, control] of Object.entries(controls)) {
      setAttributes(control, { "aria-disabled": !isEnabled[name], "aria-pressed": toggles[name] });
    }
  }

  /** Show the server's `response`. If it is null, the request failed, and the pills are kept. */
  function showResponse(response) {
    note = response ? response.note : getLabel("unavailable");
    if (response) {
      listId = response.logged ? response.id : null;
      suggestions = response.suggestions.map((item) => ({ ...item, key: makeTagKey(item.tag), list: listId }));
      chosenCount = suggestions.findLastIndex((suggestion) => suggestion.chosen) + 1;
      seenCount = 0;
    }
    render();
    if (node.getRootNode().activeElement) {
      announce(pills.size || note ? getLabel("available", "", getUndecidedPills().length) : getEmptyMessage());
    }
  }

  const endHover = () => isHovered() && setHoveredList(null);
  hoverListeners.add(render);
  controller.signal.addEventListener("abort", () => {
    hoverListeners.delete(render);
    endHover();
  });
  listen(body, "pointerenter pointermove", () => setHoveredList(body));
  // `pointerleave` follows every tap, so on a touch screen the hover lasts until a tap elsewhere.
  listen(body, "pointerleave", (event) => event.pointerType === "touch" || endHover());
  // A listener on the window cannot see the target of a click inside a closed shadow root.
  listen(body, "click", (event) => (lastInsideClick = event));
  listen(window, "click", (event) => event === lastInsideClick || endHover());
  listen(body, "focusout", () => setTimeout(render));
  listen(document, "visibilitychange", render);

  return { node, draw, showResponse, isHovered, getSeenListId: () => (seenCount ? listId : null) };
}
