// The life cycle of one file on the upload page: upload, autosave, and save or discard.
import { ApiError, describeRetry, discardUpload, patchResource, retryRequest, uploadFile } from "./api.js";
import { applyChanges } from "./changes.js";
import { createLimiter } from "./concurrency.js";
import { openStorage } from "./draft_storage.js";
import { DraftTile } from "./draft_tile.js";
import { unwatchFile, watchFile } from "./file_poller.js";
import { pageState } from "./page_state.js";
import { describeLocalFile } from "./preview.js";
import { getResourceValues, UploadForm } from "./upload_form.js";

const AUTOSAVE_DELAY = 700;
const EMPTY_VALUES = { description: "", tags: [], rejected: [], private: false, share_original: false };
// Browsers keep six connections to a host. These limits leave two for suggestions.
const limitUploads = createLimiter(2);
const limitChanges = createLimiter(2);

export const storage = openStorage(pageState.account);

/** Discard the upload `id`. Until the server confirms, its storage entry makes the next page load retry. */
export async function sendDiscard(id) {
  storage.set(id, { isDiscarded: true });
  try {
    await retryRequest(() => limitChanges(() => discardUpload(id)));
    storage.delete(id);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
}

export class Draft {
  /** "missing" (its File was lost in a reload), "uploading", "failed", "ready", "deleted" (elsewhere) or "closed". */
  state = "missing";
  /** The File or URL that its content can be read from, if there is one. */
  source = null;
  /** Resolves when its upload has succeeded or failed. */
  uploadEnded = Promise.resolve();
  /** Whether other drafts were stored since it was last shown, which changes the user's history. */
  hasStaleSuggestions = false;
  #listeners;
  #abortController = new AbortController();
  // One request at a time, each with the latest changes, so that none overtakes another.
  #runInOrder = createLimiter(1);
  #autosaveTimer;
  #localFile;
  #progress;
  #error = null;
  #isFileTextReviewed;

  /**
   * `id` identifies the upload, its storage entry, and its tagging in the log. `resource` is the
   * draft on the server, if any. The other properties are those of the storage entry.
   * `listeners` has onStateChange(), onFileChange(draft), onStored(draft) and onJoined(draft, resource).
   */
  constructor({ id, resource, name, size, position, changes, uploadError, isFileTextReviewed }, listeners) {
    Object.assign(this, { id, name, size, position });
    this.#listeners = listeners;
    this.tile = new DraftTile(name);
    this.form = new UploadForm({
      name,
      values: applyChanges(resource ? getResourceValues(resource) : { ...EMPTY_VALUES, title: name }, changes),
      restoredChanges: changes,
      isHidden: true,
      tagging: id,
      lazy: true,
      resource: () => this.resource?.id,
      onChange: () => this.handleChange(),
    });
    if (resource) {
      this.#setUploaded(resource);
      this.#isFileTextReviewed = isFileTextReviewed;
      return;
    }
    this.#showLocalFile({ kind: "other" });
    this.#showStatus(gettext("This file had not finished uploading. Add it again to go on."));
    if (uploadError) this.#setFailed(new Error(uploadError));
  }

  get isEditable() {
    return ["missing", "uploading", "ready"].includes(this.state);
  }

  /** Whether saving would use a title or caption from the file that its owner has not been shown. */
  get hasUnreviewedText() {
    return this.state === "ready" && !this.#isFileTextReviewed && Object.values(this.form.fileText).some(Boolean);
  }

  /** Record that the owner has been shown the file's text. `isAccepted` says whether to use it. */
  reviewFileText(isAccepted) {
    if (!this.hasUnreviewedText) return;
    this.#isFileTextReviewed = true;
    if (isAccepted) this.form.applyCaption();
    else if (this.form.fileText.title) this.form.resetTitle();
    this.#updateStorage();
  }

  upload(file) {
    this.source = file;
    this.#setState("uploading");
    this.#showError(null);
    this.#updateStorage();
    this.#showLocalFile(describeLocalFile(file));
    this.#showStatus(gettext("Waiting to upload"), 0);
    this.uploadEnded = this.#runInOrder(async () => {
      try {
        if (file.size > pageState.maxBytes) throw new Error(gettext("This file is too large."));
        const { signal } = this.#abortController;
        const onProgress = (fraction) => this.#showStatus(gettext("Uploading"), fraction);
        const resource = await this.#retry(() => limitUploads(() => {
          signal.throwIfAborted();
          return uploadFile(file, this.id, { onProgress, signal });
        }));
        signal.throwIfAborted();
        // A sidecar that joins its photo is answered with the photo's resource.
        if (resource.external_id !== this.id) this.#listeners.onJoined(this, resource);
        else this.#setUploaded(resource);
        this.#updateStorage();
      } catch (error) {
        if (this.state === "closed") return;
        if (error.code === "discarded") this.#setDeleted();
        else this.#setFailed(error);
      }
    });
  }

  /** Show a newer `resource`: derived previews, an embedding, or the metadata of a sidecar. */
  updateFile(resource) {
    const { title, file } = resource;
    const previous = this.form.file;
    // A response from before the sidecar joined may arrive late.
    if (this.state === "closed" || (previous?.sidecar && !file.sidecar)) return;
    if (previous?.title !== file.title || previous?.caption !== file.caption) {
      this.#isFileTextReviewed = false;
      const isTitleUnedited = [this.name, previous?.title].includes(this.form.values.title);
      if (isTitleUnedited && title === file.title && !("title" in this.form.tracker.changes)) this.form.setServerTitle(title);
    }
    this.form.setFile(resource, this.#localFile);
    this.tile.showThumbnail({ ...file, thumbnail: file.thumbnail ?? this.#localFile?.thumbnail });
    this.#listeners.onFileChange(this);
  }

  handleChange() {
    this.#updateStorage();
    this.#scheduleAutosave();
    this.#renderTile();
  }

  /** Validate the form and mark it busy. Returns whether `save` may follow. */
  beginSave() {
    if (this.form.isBusy || !this.form.tagField.commit()) return false;
    if (this.state === "missing") this.#showError(new Error(gettext("Add this file again before saving.")));
    else this.form.isBusy = true;
    return this.form.isBusy;
  }

  /** Waits for the upload and for the network if necessary. Resolves to whether it was saved. */
  async save() {
    const isSaved = await this.#sendChanges({ draft: false });
    this.form.isBusy = false;
    if (isSaved) {
      await this.form.tagField.flush();
      this.close();
      storage.set(this.id, { name: this.name, size: this.size, savedUrl: this.source });
    }
    return isSaved;
  }

  discard() {
    this.source = null;
    this.close();
    sendDiscard(this.id);
  }

  /** Stop its requests and delete its storage entry. */
  close() {
    this.#setState("closed");
    this.#abortController.abort();
    this.form.tagField.destroy();
    unwatchFile(this.resource?.id);
    storage.delete(this.id);
    if (this.#localFile?.preview) URL.revokeObjectURL(this.#localFile.preview);
  }

  #setUploaded(resource) {
    this.resource = resource;
    this.source = resource.file.url;
    this.#setState("ready");
    this.updateFile(resource);
    watchFile(resource, (updated) => this.updateFile(updated));
    this.#showStatus(gettext("Uploaded. Kept as a draft."));
    this.#showError(null);
    if (Object.keys(this.form.tracker.changes).length) this.#scheduleAutosave();
  }

  #setFailed(error) {
    this.source = null;
    this.#setState("failed");
    this.#showStatus(gettext("Not uploaded"));
    this.#showError(error);
    this.#updateStorage();
  }

  #setDeleted() {
    this.source = null;
    this.#setState("deleted");
    this.#showStatus(gettext("Not uploaded"));
    this.#showError(new Error(gettext("This file was discarded or deleted in another window.")));
    storage.delete(this.id);
  }

  #setState(state) {
    this.state = this.form.element.dataset.state = state;
    this.tile.checkbox.disabled = !this.isEditable;
    this.#listeners.onStateChange();
  }

  #updateStorage() {
    if (this.state === "closed" || this.state === "deleted") return;
    storage.set(this.id, {
      name: this.name,
      size: this.size,
      position: this.position,
      changes: this.form.tracker.changes,
      uploaded: Boolean(this.resource),
      uploadError: this.state === "failed" ? this.#error.message : undefined,
      isFileTextReviewed: this.#isFileTextReviewed,
    });
  }

  #scheduleAutosave() {
    clearTimeout(this.#autosaveTimer);
    if (this.state !== "ready") return;
    this.#autosaveTimer = setTimeout(async () => {
      if (await this.#sendChanges({ draft: true })) this.#showStatus(gettext("Uploaded. Kept as a draft."));
    }, AUTOSAVE_DELAY);
  }

  #sendChanges({ draft }) {
    clearTimeout(this.#autosaveTimer);
    return this.#runInOrder(async () => {
      if (this.state !== "ready" || (draft && !this.resource.draft)) return false;
      const request = (changes) => patchResource(this.resource.id, { ...changes, draft, tagging: this.id });
      try {
        this.resource = await this.#retry(() => limitChanges(() => this.form.sendChanges(request)));
      } catch (error) {
        if (this.state !== "closed") this.#showSendError(error);
        return false;
      } finally {
        this.#updateStorage();
      }
      this.#showError(null);
      this.#listeners.onStored(this);
      return this.state === "ready";
    });
  }

  #retry(request) {
    const onRetry = (error) => this.#showStatus(describeRetry(error));
    return retryRequest(request, { onRetry, signal: this.#abortController.signal });
  }

  #showSendError(error) {
    if (error.status === 404) this.#setDeleted();
    else if (error.code !== "already_saved") this.#showError(error);
    else this.#showError(new Error(gettext("This file was saved in another window. Save to add your changes.")));
  }

  #showLocalFile(localFile) {
    this.#localFile = localFile;
    this.form.showPreview(localFile);
    this.tile.showThumbnail(localFile);
  }

  #showStatus(text, progress) {
    this.#progress = progress;
    this.form.showStatus(text, progress);
    this.#renderTile();
  }

  #showError(error) {
    this.#error = error;
    this.form.showError(error);
    this.#renderTile();
  }

  #renderTile() {
    const problem = this.#error?.message ?? (this.state === "missing" ? gettext("Add it again") : "");
    this.tile.render({ values: this.form.values, progress: this.#progress, problem });
  }
}
