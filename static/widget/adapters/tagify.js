import { isSameTag } from "../tags.js";

export function createTagifyAdapter(field) {
  const tagify = field.__tagify;
  if (!tagify) return;
  const { mode, tagTextProp } = tagify.settings;
  if (mode) throw new Error(`Its Tagify is in "${mode}" mode.`);
  const getName = (item) => String(item[tagTextProp] ?? item.value);
  return {
    element: tagify.DOM.scope,
    getTags: () => tagify.value.map(getName),
    // Keep the text being typed, and skip a tag that the page's settings forbid.
    addTag: (tag) => tagify.addTags([tag], false, true),
    removeTag(tag) {
      const item = tagify.value.find((item) => isSameTag(getName(item), tag));
      // Without a transition, because the value changes only after it.
      if (item) tagify.removeTags(tagify.getTagElmByValue(item.value), false, 0);
    },
  };
}
