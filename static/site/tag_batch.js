// Adding and removing tags on several drafts at once.
import { makeTagKey } from "../widget/tags.js";

const getKeys = (tags) => new Set(tags.map(makeTagKey));

/** One undoable addition of tags to any number of drafts. */
export class TagBatch {
  #additions = [];

  add(draft, tags) {
    const { tagField } = draft.form;
    const [previousTags, previouslyRejected] = [new Set(tagField.tags), tagField.rejected];
    // No suggestion list served these tags, and nobody typed them for this file.
    tagField.add(tags, "copied");
    const addedTags = new Set(tagField.tags).difference(previousTags);
    this.#additions.push({ draft, addedTags, previouslyRejected });
  }

  /** Remove the added tags, and restore the rejections that they overrode. */
  undo() {
    for (const { draft, addedTags, previouslyRejected } of this.#additions) {
      if (draft.state === "closed") continue;
      const { tags, origins, rejected } = draft.form.tagField;
      const addedKeys = getKeys([...addedTags]);
      draft.form.tagField.set({
        // A tag that was removed and entered again is the user's own.
        tags: tags.filter((tag) => !(addedTags.has(tag) && origins[tag] === "copied")),
        origins,
        rejected: [...rejected, ...previouslyRejected.filter((tag) => addedKeys.has(makeTagKey(tag)))],
      });
      draft.handleChange();
    }
  }
}

export function removeTags(draft, tags) {
  const { tagField } = draft.form;
  const removedKeys = getKeys(tags);
  tagField.set({ tags: tagField.tags.filter((tag) => !removedKeys.has(makeTagKey(tag))) });
  draft.handleChange();
}

export function getCommonTags([first, ...others]) {
  const keySets = others.map((draft) => getKeys(draft.form.tagField.tags));
  return first.form.tagField.tags.filter((tag) => keySets.every((keys) => keys.has(makeTagKey(tag))));
}

export function getUnrejectedKeywords({ form }) {
  const rejectedKeys = getKeys(form.tagField.rejected);
  return form.file?.keywords.filter((keyword) => !rejectedKeys.has(makeTagKey(keyword))) ?? [];
}
