import { dispatchChange } from "../dom.js";
import { isSameTag } from "../tags.js";

/**
 * A plain <select> is a closed list of choices, and the server would refuse any other. One that
 * lists only its initial tags, by name, has no choices to offer, and so takes new ones.
 */
function createDefaultOption(tag, select) {
  const isOpenList = [...select.options].every((option) => option.defaultSelected && option.value === option.text);
  return isOpenList && new Option(tag, tag, true);
}

/** Drive a <select multiple>. `createOption(tag, select)` returns a new option, if one is allowed. */
export function createSelectAdapter(select, createOption = createDefaultOption) {
  const findOption = (tag) => [...select.options].find((option) => isSameTag(option.text, tag));

  function setSelected(option, isSelected) {
    if (!option || option.matches(":disabled")) return;
    if (!option.parentNode) select.append(option);
    option.selected = isSelected;
    dispatchChange(select);
  }

  return {
    element: select,
    getTags: () => [...select.selectedOptions].map((option) => option.text),
    addTag: (tag) => setSelected(findOption(tag) ?? createOption(tag, select), true),
    removeTag: (tag) => setSelected(findOption(tag), false),
  };
}
