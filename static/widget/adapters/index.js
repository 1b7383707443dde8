// Adapters drive the tag controls of host pages. docs/embedding.md explains how to write one.
import { isHidden } from "../dom.js";
import { createSelectAdapter } from "./select.js";
import { createSelect2Adapter } from "./select2.js";
import { createTagifyAdapter } from "./tagify.js";
import { createTextAdapter } from "./text.js";
import { createTomSelectAdapter } from "./tom_select.js";

const CONTROL_ADAPTERS = [createTagifyAdapter, createTomSelectAdapter, createSelect2Adapter];

/**
 * Return the adapter of the control that has replaced `field`, if a known one has. The page's own
 * factories come first. A factory throws if it knows the control but cannot drive it.
 */
export function findControlAdapter(field) {
  for (const createAdapter of [...(window.tagsiteAdapters ?? []), ...CONTROL_ADAPTERS]) {
    const adapter = createAdapter(field);
    if (adapter) return adapter;
  }
}

/** Return the adapter of a plain form field. Throw if `field` is not one, or is hidden. */
export function createNativeAdapter(field, options) {
  if (field.type !== "hidden" && isHidden(field)) throw new Error("It is hidden by a control that has no adapter.");
  if (field.type === "select-multiple") return createSelectAdapter(field);
  if (field.matches("input, textarea")) return createTextAdapter(field, options);
  throw new Error("It is not an input, a text area or a multiple select.");
}
