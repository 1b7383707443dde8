import { httpApi, createUuid } from "./api.js";
import { createElement, deferWhilePressed } from "./dom.js";
import { createEventLog } from "./event_log.js";
import { createLabelGetter } from "./labels.js";
import { createTagStore } from "./tag_store.js";
import { readText } from "./text_source.js";

const MAX_TITLE_LENGTH = 1000;
const MAX_DESCRIPTION_LENGTH = 10_000;
// Debounce delays before a suggestion request, in milliseconds.
const TAG_DELAY = 100;
const TEXT_DELAY = 400;

/**
 * The state that the widget and the suggestion panel share: it keeps a tag store in sync with
 * `field`, requests suggestions, and logs events.
 *
 * @param {import("./types.js").View} view
 */
export function createController(field, options, view) {
  const { api = httpApi(), tagging = createUuid(), title, description, resource, outbox } = options;
  const loggedTagging = options.logging ? tagging : undefined;
  const getLabel = createLabelGetter(options.labels);
  const abortController = new AbortController(), { signal } = abortController;
  let isSuspended = options.lazy, latestRequestId = 0, timer, isDirty, isSubmitted;
  let lastTagsJson, lastTextsJson;

  /** Listen for the space-separated event `types` until `destroy` is called. */
  function listen(target, types, listener, capture) {
    for (const type of types.split(" ")) {
      target?.addEventListener?.(type, listener, { signal, capture });
    }
  }

  const host = createElement("tagsite-tags", {});
  const alert = createElement("p", { id: "error", role: "alert" });
  const status = createElement("div", { role: "status", "aria-atomic": false, class: "offscreen" });
  function announce(text) {
    const line = status.appendChild(createElement("div", {}, text));
    setTimeout(() => line.remove(), 5000);
  }

  // On another site's form, only the initial value shows that this is an edit.
  const initialTags = view.readTags();
  const earlier = options.reportSubmit && initialTags.length ? initialTags : undefined;
  const log = createEventLog({ api, tagging: loggedTagging, listen, outbox, edit: earlier && true });
  const store = createTagStore({ ...view, getLabel, log, announce, onChange: schedulePublish });
  const render = deferWhilePressed(() => {
    if (alert.textContent !== store.error) alert.textContent = store.error;
    view.draw();
  }, listen);

  const readTexts = () => ({
    title: readText(title, MAX_TITLE_LENGTH),
    description: readText(description, MAX_DESCRIPTION_LENGTH) || undefined,
  });

  function requestSuggestions(delay) {
    const requestId = ++latestRequestId;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      if (isSuspended || signal.aborted || options.suggestions === false) return;
      const { tags, rejected } = store.getState(), texts = readTexts();
      lastTextsJson = JSON.stringify(texts);
      const response = await api.suggest({
        tags,
        rejected,
        ...texts,
        keywords: options.keywords ?? [],
        resource: (typeof resource === "function" ? resource() : resource) ?? undefined,
        tagging: loggedTagging,
        limit: 20,
      }).catch(() => null);
      if (requestId === latestRequestId && !signal.aborted) view.showResponse(response);
    }, delay);
  }

  /** Batch the changes of one task, such as a paste of many tags, into one `publishChanges`. */
  function schedulePublish() {
    isDirty = true;
    queueMicrotask(publishChanges);
  }

  function publishChanges() {
    if (!isDirty) return;
    isDirty = false;
    applyState();
    options.onChange?.(store.getState());
  }

  function applyState() {
    const { tags } = store.getState();
    lastTagsJson = JSON.stringify(tags);
    view.writeTags?.(tags);
    render();
    requestSuggestions(TAG_DELAY);
  }

  /** Read changes that the page made to the tags, title or description. Nothing is written back. */
  function sync(delay = TAG_DELAY) {
    if (isDirty) return;
    const tags = view.readTags(), tagsJson = JSON.stringify(tags);
    if (tagsJson !== lastTagsJson) {
      lastTagsJson = tagsJson;
      store.setState({ tags });
      render();
      requestSuggestions(delay);
    }
    const textsJson = lastTextsJson && JSON.stringify(readTexts());
    if (textsJson !== lastTextsJson) {
      lastTextsJson = textsJson;
      requestSuggestions(TEXT_DELAY);
    }
  }

  const visibilityObserver = new IntersectionObserver((entries) => {
    render();
    if (!isSuspended || !entries.some((entry) => entry.isIntersecting)) return;
    isSuspended = false;
    requestSuggestions();
  });
  visibilityObserver.observe(host);
  listen(window, "reset", ({ target }) => target === field.form && setTimeout(sync));
  listen(window, "online", () => requestSuggestions());
  for (const source of [title, description]) listen(source, "input", () => requestSuggestions(TEXT_DELAY));

  return {
    api, store, getLabel, log, announce, render, listen, signal, host, alert, status,
    publishChanges, applyState, sync,
    /** Log the tags as an unconfirmed outcome: the browser cannot know that they were saved. */
    reportSubmit() {
      const { tags, origins } = store.getState();
      isSubmitted = true;
      log.sendOutcome({ tags, origins, earlier });
    },
    destroy() {
      log.flush();
      abortController.abort();
      visibilityObserver.disconnect();
      host.remove();
    },
    /** The public members that the widget and the panel have in common. */
    handle: {
      get tags() { return store.getState().tags; },
      get origins() { return store.getState().origins; },
      get rejected() { return store.getState().rejected; },
      tagging,
      element: host,
      isSpent: () => isSubmitted && !view.readTags().length,
      refresh: () => requestSuggestions(),
      flush: log.flush,
    },
  };
}
