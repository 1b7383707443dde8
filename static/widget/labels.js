// Marks a string for gettext.
const _ = (text) => text;

export const LABELS = {
  field: _("Tags"),
  placeholder: _("Add a tag"),
  added: _("Added {tag}"),
  duplicate: _("Already added: {tag}"),
  remove: _("Remove {tag}"),
  removed: _("Removed {tag}"),
  tooLong: _("“{tag}…” is too long: the limit is {count} characters."),
  tooMany: _("The limit is {count} tags."),
  fieldFull: _("There is no room for {tag}: the limit is {count} characters in all."),
  notAdded: _("This field did not take {tag}."),
  completions: _("Matching tags: {count}"),
  spelling: _("Did you mean {tag} ({count} uses)?"),
  keep: _("Keep {tag}"),
  suggestions: _("Suggestions"),
  available: _("Suggestions: {count}"),
  loading: _("Looking for suggestions…"),
  empty: _("No more suggestions."),
  firstTag: _("Add a first tag to get suggestions."),
  noneChosen: _("No good suggestions yet. Add another tag, or try More."),
  unavailable: _("No suggestions right now. You can still add tags."),
  accept: _("Accept {tag}"),
  reject: _("Reject {tag}"),
  rejected: _("Rejected {tag}"),
  restored: _("Restored {tag}"),
  mute: _("Never suggest {tag} to me"),
  muted: _("{tag} will not be suggested again. You can undo this on your account page."),
  muteFailed: _("Your choice about {tag} was not saved. Please try again."),
  acceptAll: _("Accept all"),
  undo: _("Undo"),
  more: _("More"),
  reasons: _("Why?"),
  showRejected: _("Rejected"),
};

/** Return a function that looks up a label in `labels` or the defaults, and fills its placeholders. */
export const createLabelGetter = (labels) => (name, tag, count) =>
  (labels?.[name] ?? LABELS[name]).replace(/{tag}|{count}/g, (placeholder) =>
    placeholder === "{tag}" ? tag : count.toLocaleString(),
  );
