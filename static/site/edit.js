// The edit page. It has no autosave, because the resource may be public.
import { describeRetry, patchResource, retryRequest } from "./api.js";
import { applyChanges } from "./changes.js";
import { openStorage } from "./draft_storage.js";
import { watchFile } from "./file_poller.js";
import { pageState } from "./page_state.js";
import { getResourceValues, UploadForm } from "./upload_form.js";

const [resource] = pageState.resources;
const storage = openStorage(pageState.account);
const entryId = `edit-${resource.id}`;
const { changes: restoredChanges, tagging } = storage.get(entryId) ?? {};

const storeChanges = () => storage.set(entryId, { changes: form.tracker.changes, tagging: form.tagField.tagging });

const form = new UploadForm({
  name: resource.file.name,
  values: applyChanges(getResourceValues(resource), restoredChanges),
  restoredChanges,
  resource: resource.id,
  // Restored changes continue the tagging that made them.
  tagging,
  onChange: storeChanges,
});
form.setFile(resource);
watchFile(resource, (updated) => form.setFile(updated));
if (Object.keys(restoredChanges ?? {}).length) form.showStatus(gettext("Your unsaved changes were restored."));
form.getPart("cancel").addEventListener("click", () => storage.delete(entryId));

form.element.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.isBusy) return;
  form.isBusy = true;
  try {
    const request = (changes) => patchResource(resource.id, { ...changes, tagging: form.tagField.tagging });
    await retryRequest(() => form.sendChanges(request), { onRetry: (error) => form.showStatus(describeRetry(error)) });
  } catch (error) {
    storeChanges();
    form.showStatus("");
    form.showError(error);
    form.isBusy = false;
    return;
  }
  storage.delete(entryId);
  await form.tagField.flush();
  location.assign(resource.url);
});
