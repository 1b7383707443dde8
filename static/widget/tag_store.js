import { normalizeTag, makeTagKey } from "./tags.js";

const MAX_TAG_LENGTH = 255;
const MAX_TAG_COUNT = 500;

/**
 * The field's tags and rejections, as maps from tag key to item. Changes are logged and announced.
 *
 * An item's `list` is the id of the logged list that suggested it, or null if there is none. It is
 * undefined for a rejection from an earlier page load, whose list the server looks up.
 * `validateTag(tag)` returns an error message if the field cannot hold one more tag.
 */
export function createTagStore({ getLabel, log, announce, onChange, validateTag, onRemove }) {
  let undoStack = [];

  const getNames = (items) => [...items.values()].map((item) => item.tag);
  const getItem = (key) => store.tags.get(key) ?? store.rejected.get(key);

  function indexByKey(names, createItem) {
    const items = new Map();
    for (const tag of names.map(normalizeTag)) {
      const key = makeTagKey(tag);
      if (key && !items.has(key)) items.set(key, createItem(tag, key));
    }
    return items;
  }

  function reportChange(eventKind, labelName, { tag, list }) {
    if (eventKind) log.recordEvent(eventKind, tag, list);
    announce(getLabel(labelName, tag));
    onChange();
  }

  function getValidationError(tag) {
    const characters = [...tag];
    if (characters.length > MAX_TAG_LENGTH) {
      return getLabel("tooLong", characters.slice(0, 20).join(""), MAX_TAG_LENGTH);
    }
    if (store.tags.size >= MAX_TAG_COUNT) return getLabel("tooMany", tag, MAX_TAG_COUNT);
    return validateTag?.(tag);
  }

  const store = {
    tags: new Map(),
    rejected: new Map(),
    error: "",

    getState: () => ({
      tags: getNames(store.tags),
      origins: Object.fromEntries([...store.tags.values()].map((item) => [item.tag, item.origin])),
      rejected: getNames(store.rejected),
    }),

    /** Replace the given parts of the state, without logging. */
    setState({ tags = getNames(store.tags), origins = store.getState().origins, rejected }) {
      const originsByKey = new Map(Object.entries(origins).map(([tag, origin]) => [makeTagKey(tag), origin]));
      store.tags = indexByKey(tags, (tag, key) => {
        const origin = originsByKey.get(key) ?? "typed", item = store.tags.get(key);
        // The undo stack refers to items by identity.
        return item?.tag === tag && item.origin === origin ? item : { tag, origin };
      });
      if (rejected) store.rejected = indexByKey(rejected, (tag) => ({ tag }));
      for (const key of store.tags.keys()) store.rejected.delete(key);
    },

    /** Add a tag. If it is invalid, set `error` and return false. */
    addTag(text, origin, list) {
      const tag = normalizeTag(text), key = makeTagKey(tag);
      if (store.tags.has(key)) announce(getLabel("duplicate", tag));
      else if (key) {
        const error = getValidationError(tag);
        if (error) {
          store.error = error;
          return false;
        }
        store.tags.set(key, { tag, origin, list });
        store.rejected.delete(key);
        const eventKind = { typed: "typed", suggested: list !== null && "accept" }[origin];
        reportChange(eventKind, "added", { tag, list });
      }
      return true;
    },

    removeTag(key) {
      const item = store.tags.get(key);
      if (!store.tags.delete(key)) return;
      reportChange("removed", "removed", { tag: item.tag });
      onRemove?.(item.tag);
    },

    acceptSuggestions(suggestions) {
      store.error = "";
      const accepted = suggestions.filter(({ tag, list }) => store.addTag(tag, "suggested", list));
      undoStack.push(accepted.map(({ key }) => [key, store.tags.get(key)]));
    },

    rejectSuggestion({ key, tag, list }) {
      const item = { tag, list };
      store.rejected.set(key, item);
      undoStack.push([[key, item]]);
      reportChange(list !== null && "reject", "rejected", item);
    },

    undoDecision(key) {
      const item = getItem(key);
      if (store.rejected.delete(key)) reportChange("undo", "restored", item);
      else if (item?.origin !== "suggested") store.removeTag(key);
      else if (store.tags.delete(key)) {
        reportChange("undo", "removed", item);
        onRemove?.(item.tag);
      }
    },

    /** Return the tag keys of the latest accept or reject that is still in effect. */
    getLastDecision() {
      undoStack = undoStack
        .map((step) => step.filter(([key, item]) => getItem(key) === item))
        .filter((step) => step.length);
      return undoStack.at(-1)?.map(([key]) => key) ?? [];
    },
  };
  return store;
}
