// Edits in the form of a PATCH body, so that a stale page overwrites nothing that its user left alone.
// A scalar field appears under its own name, and a list field as `add_<field>` and `remove_<field>`.
import { makeTagKey } from "../widget/tags.js";

function excludeTags(tags = [], excluded = []) {
  const excludedKeys = new Set(excluded.map(makeTagKey));
  return tags.filter((tag) => !excludedKeys.has(makeTagKey(tag)));
}

/** A tag that moved or changed its letter case is both removed and added. */
function diffLists(before, after) {
  let keptCount = 0;
  const removed = [];
  for (const tag of before) {
    if (tag === after[keptCount]) keptCount += 1;
    else removed.push(tag);
  }
  return { removed, added: after.slice(keptCount) };
}

/** Return `changes` followed by the edits that turn the values `before` into `after`. */
function extendChanges(changes, before, { origins, ...after }) {
  const extended = { ...changes };
  for (const [field, value] of Object.entries(after)) {
    if (Array.isArray(value)) {
      const { removed, added } = diffLists(before[field], value);
      if (!removed.length && !added.length) continue;
      extended[`add_${field}`] = [...excludeTags(changes[`add_${field}`], removed), ...added];
      extended[`remove_${field}`] = [...excludeTags(changes[`remove_${field}`], removed), ...removed];
    } else if (value !== before[field]) extended[field] = value;
  }
  if (extended.add_tags) extended.origins = Object.fromEntries(extended.add_tags.map((tag) => [tag, origins[tag]]));
  return extended;
}

/** Return the `values` of a resource with `changes` applied, as the server would apply them. */
export function applyChanges(values, changes = {}) {
  const applyToField = ([field, value]) => {
    if (!Array.isArray(value)) return [field, changes[field] ?? value];
    const kept = excludeTags(value, changes[`remove_${field}`]);
    return [field, [...kept, ...excludeTags(changes[`add_${field}`], kept)]];
  };
  const origins = { ...values.origins, ...changes.origins };
  return { ...Object.fromEntries(Object.entries(values).map(applyToField)), origins };
}

/** Tracks the edits to a form that the server has not confirmed. */
export class ChangeTracker {
  #getValues;
  #baseline;
  // A request whose response was lost may have been applied, so reverting its edits is an edit too.
  #unconfirmed;

  /** `getValues` reads the form, which already shows `restoredChanges`. */
  constructor(getValues, restoredChanges = {}) {
    this.#getValues = getValues;
    this.#baseline = getValues();
    this.#unconfirmed = restoredChanges;
  }

  get changes() {
    return extendChanges(this.#unconfirmed, this.#baseline, this.#getValues());
  }

  /** Record that `values` came from the server, and are not the user's edits. */
  updateBaseline(values) {
    Object.assign(this.#baseline, values);
  }

  /** Send the form's value of the scalar `field` with the next request, even if it was not edited. */
  markChanged(field) {
    this.#unconfirmed = { ...this.#unconfirmed, [field]: this.#baseline[field] };
  }

  /** Pass the changes to `request`, and clear them if it succeeds. Calls must not overlap. */
  async send(request) {
    this.#unconfirmed = this.changes;
    this.#baseline = this.#getValues();
    const response = await request(this.#unconfirmed);
    this.#unconfirmed = {};
    return response;
  }
}
