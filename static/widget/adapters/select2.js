import { createSelectAdapter } from "./select.js";

/** Select2 shows the options of its <select>, and redraws them on `change`. */
export function createSelect2Adapter(select) {
  if (!select.matches(".select2-hidden-accessible")) return;
  if (!select.multiple) throw new Error("Its Select2 holds a single value.");
  // This is `$(select).data("select2")`. A page that bundles jQuery has no global `$`.
  const { options } = Object.values(select).find((data) => data?.select2).select2;
  const adapter = createSelectAdapter(select, (term) => {
    const createTag = options.get("createTag") ?? (() => ({ id: term, text: term }));
    const item = options.get("tags") && createTag({ term });
    return item && new Option(item.text, item.id);
  });
  return {
    ...adapter,
    element: select.nextElementSibling,
    addTag(tag) {
      const maxCount = options.get("maximumSelectionLength") || Infinity;
      if (select.selectedOptions.length < maxCount) adapter.addTag(tag);
    },
  };
}
