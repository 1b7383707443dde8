// The form that edits the tags and the privacy of all selected drafts.
import { getById, getPart } from "./dom.js";
import { setAggregateState } from "./range_selection.js";
import { getCommonTags, removeTags } from "./tag_batch.js";
import { attachTagField } from "./tag_field.js";

export class SelectionForm {
  element = getById("selection-form");
  controls = this.element.elements;
  #drafts = [];
  #commonTags = [];

  constructor() {
    this.tagField = attachTagField(this.controls.tags, { lazy: true, onChange: ({ tags }) => this.#applyTags(tags) });
    this.controls.private.addEventListener("change", ({ target }) => {
      for (const draft of this.#drafts) {
        draft.form.controls.private.checked = target.checked;
        draft.handleChange();
      }
    });
  }

  /** Edit `drafts`, or hide the form if there are none. */
  show(drafts) {
    this.#drafts = drafts;
    this.element.hidden = !drafts.length;
    if (!drafts.length) return;
    const heading = ngettext("%s file selected", "%s files selected", drafts.length);
    getPart(this.element, "heading").textContent = interpolate(heading, [drafts.length]);
    const privateCount = drafts.filter((draft) => draft.form.controls.private.checked).length;
    setAggregateState(this.controls.private, privateCount, drafts.length);
    const commonTags = getCommonTags(drafts);
    if (JSON.stringify(commonTags) !== JSON.stringify(this.#commonTags)) this.tagField.set({ tags: commonTags });
    this.#commonTags = commonTags;
  }

  #applyTags(tags) {
    const [before, after] = [new Set(this.#commonTags), new Set(tags)];
    const [removed, added] = [[...before.difference(after)], [...after.difference(before)]];
    this.#commonTags = tags;
    for (const draft of this.#drafts) {
      if (removed.length) removeTags(draft, removed);
      if (added.length) draft.form.tagField.add(added, "copied");
    }
  }
}
