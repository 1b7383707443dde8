// The tag widget, with translated labels and this site's session.
import { LABELS } from "../widget/labels.js";
import { attach, httpApi } from "../widget/widget.js";
import { completeOwnTag, sessionHeaders } from "./api.js";

const labels = Object.fromEntries(Object.entries(LABELS).map(([name, text]) => [name, gettext(text)]));

/** With `completesPrivateTags`, completion includes the tags of the account's private resources. */
export function attachTagField(input, { collection, completesPrivateTags, ...options }) {
  const api = httpApi({ headers: sessionHeaders, collection });
  if (completesPrivateTags) api.complete = completeOwnTag;
  return attach(input, { api, labels, onMute: api.muteTag, ...options });
}
