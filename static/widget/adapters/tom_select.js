import { isSameTag } from "../tags.js";

export function createTomSelectAdapter(field) {
  const control = field.tomselect;
  if (!control) return;
  const { settings } = control;
  if (settings.mode === "single") throw new Error("Its Tom Select holds a single value.");
  const getName = (value) => String(control.options[value][settings.labelField]);
  const findValue = (values, tag) => values.find((value) => isSameTag(getName(value), tag));
  return {
    element: control.wrapper,
    getTags: () => control.items.map(getName),
    addTag(tag) {
      if (control.isFull() || control.isLocked) return;
      const value = findValue(Object.keys(control.options), tag);
      if (value) {
        if (!control.options[value][settings.disabledField]) control.addItem(value);
      } else if (field.multiple || !tag.includes(settings.delimiter)) {
        // An <input> joins its values without quoting. `createItem` obeys the `create` settings.
        control.createItem(tag);
      }
    },
    removeTag: (tag) => control.removeItem(findValue(control.items, tag)),
  };
}
