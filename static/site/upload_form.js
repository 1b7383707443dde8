// The form that edits one resource, on the upload page and the edit page.
import { ChangeTracker } from "./changes.js";
import { cloneTemplate, getById, getPart, setMessage } from "./dom.js";
import { outbox } from "./event_outbox.js";
import { pageState } from "./page_state.js";
import { createPreview } from "./preview.js";
import { attachTagField } from "./tag_field.js";

const TYPING_DELAY = 400;

let formCount = 0;

/** Return the editable values of a resource in the API's format. */
export const getResourceValues = (resource) => ({ ...resource, share_original: resource.file.original_shared });

export class UploadForm {
  /** The API's `file` object, once the server has the file. */
  file = null;
  #name;
  #keywords = [];
  #hasEmbedding = false;
  #onChange;
  #previewKey;

  /**
   * `values` has the fields of the `values` getter. It includes `restoredChanges`, which the server
   * does not have yet. The other options go to the widget.
   */
  constructor({ name, values, restoredChanges, onChange, isHidden = false, ...widgetOptions }) {
    this.#name = name;
    this.#onChange = onChange;
    this.element = Object.assign(cloneTemplate("form-template"), { hidden: isHidden, ariaLabel: name });
    this.controls = this.element.elements;
    getById("forms").append(this.element);
    // A control named `title` would shadow the form element's own property.
    const { heading, description, tags, share_original: shareOriginal } = this.controls;

    const id = `form-${++formCount}`;
    for (const label of this.element.querySelectorAll("[data-for]")) {
      label.htmlFor = this.controls[label.dataset.for].id = `${id}-${label.dataset.for}`;
    }
    this.getPart("error").id = `${id}-error`;
    tags.setAttribute("aria-describedby", `${id}-error`);
    this.getPart("name").textContent = name;
    this.element.querySelector("progress").ariaLabel = interpolate(gettext("Upload of %s"), [name]);

    heading.value = values.title;
    description.value = values.description;
    this.controls.private.checked = values.private;
    shareOriginal.checked = values.share_original;
    this.tagField = attachTagField(tags, {
      ...widgetOptions,
      logging: pageState.logging,
      outbox,
      tags: values.tags,
      origins: values.origins,
      rejected: values.rejected,
      keywords: this.#keywords,
      title: () => this.#getQueryTitle(),
      description: () => description.value,
      onChange,
    });
    this.tracker = new ChangeTracker(() => this.values, restoredChanges);

    let typingTimer;
    for (const input of [heading, description]) {
      input.addEventListener("input", () => {
        clearTimeout(typingTimer);
        typingTimer = setTimeout(this.tagField.refresh, TYPING_DELAY);
        this.#renderCaptionHint();
        onChange();
      });
    }
    heading.addEventListener("keydown", (event) => {
      // Enter moves on to the tags, and must not publish the file.
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.tagField.focus();
    });
    for (const checkbox of [this.controls.private, shareOriginal]) checkbox.addEventListener("change", onChange);
    this.controls.useCaption.addEventListener("click", () => {
      this.applyCaption();
      description.focus();
    });
  }

  getPart(name) {
    return getPart(this.element, name);
  }

  /** Every field listed here is tracked, stored and sent under its name in the API. */
  get values() {
    const { tags, origins, rejected } = this.tagField;
    const { heading, description, private: isPrivate, share_original: shareOriginal } = this.controls;
    return {
      title: heading.value,
      description: description.value,
      tags,
      origins,
      rejected,
      private: isPrivate.checked,
      share_original: shareOriginal.checked,
    };
  }

  /** The title and the caption that come from the file's metadata. Each is empty if the user has replaced it. */
  get fileText() {
    const { title, description } = this.values;
    return {
      title: title === this.file?.title && title !== this.#name ? title : "",
      caption: description ? "" : (this.file?.caption ?? ""),
    };
  }

  /** Pass the changes to `request`. If Private is ticked, the server refuses them unless it is in effect. */
  async sendChanges(request) {
    try {
      return await this.tracker.send((changes) => {
        const expectsPrivate = this.values.private && !("private" in changes);
        return request({ ...changes, ...(expectsPrivate && { expect_private: true }) });
      });
    } catch (error) {
      if (error.code !== "not_private") throw error;
      this.tracker.markChanged("private");
      const message = gettext("Private was switched off in another window, so nothing was saved. Save to make this private again, or untick Private.");
      throw new Error(message, { cause: error });
    }
  }

  /**
   * Show a resource's `file`, and request suggestions again if their inputs have changed.
   * `localFile` supplies the previews that have not been derived yet.
   */
  setFile({ file, embedding }, localFile = {}) {
    const getSuggestionInputs = () => JSON.stringify([this.#keywords, this.#getQueryTitle(), this.#hasEmbedding]);
    const previousInputs = getSuggestionInputs();
    this.file = file;
    this.#hasEmbedding = embedding === "ready";
    this.#keywords.splice(0, Infinity, ...file.keywords);
    if (getSuggestionInputs() !== previousInputs) this.tagField.refresh();
    this.showPreview({ ...file, preview: localFile.preview ?? file.preview, thumbnail: file.thumbnail ?? localFile.thumbnail });
    const analysisText = file.kind === "audio" ? gettext("Listening for tags…") : gettext("Looking for tags…");
    setMessage(this.getPart("analysis"), embedding === "pending" ? analysisText : "");
    this.getPart("sharing").hidden = file.cleanable && !this.values.share_original;
    setMessage(this.getPart("sidecar"), file.sidecar ? interpolate(gettext("With %s"), [file.sidecar]) : "");
    this.#renderCaptionHint();
  }

  /** Show a `title` that the server has set, without recording it as a change. */
  setServerTitle(title) {
    this.controls.heading.value = title;
    this.tracker.updateBaseline({ title });
  }

  applyCaption() {
    if (this.fileText.caption) this.#setText(this.controls.description, this.fileText.caption);
  }

  resetTitle() {
    this.#setText(this.controls.heading, this.#name);
  }

  showPreview(file) {
    const key = JSON.stringify([file.kind, file.preview, file.thumbnail, file.waveform]);
    if (key === this.#previewKey) return;
    this.#previewKey = key;
    const container = this.getPart("preview");
    const replacePreview = () => container.replaceChildren(createPreview(file));
    const media = container.querySelector("audio, video");
    if (media && !media.paused && !media.error) media.onpause = replacePreview;
    else replacePreview();
  }

  /** `progress`, from 0 to 1, also shows the progress bar. */
  showStatus(text, progress) {
    this.getPart("status").textContent = text;
    Object.assign(this.element.querySelector("progress"), { hidden: progress === undefined, value: progress || 0 });
  }

  showError(error) {
    setMessage(this.getPart("error"), error?.message ?? "");
    const isAboutTags = error?.errors?.some(({ field }) => field?.startsWith("tags"));
    this.controls.tags.ariaInvalid = isAboutTags ? "true" : null;
  }

  set isBusy(isBusy) {
    this.controls.save.ariaDisabled = isBusy;
  }

  get isBusy() {
    return this.controls.save.ariaDisabled === "true";
  }

  #setText(input, text) {
    input.value = text.slice(0, input.maxLength).toWellFormed();
    this.#renderCaptionHint();
    this.tagField.refresh();
    this.#onChange();
  }

  /** The file name stays part of the query while the title comes from the file's metadata. */
  #getQueryTitle() {
    const { value, maxLength } = this.controls.heading;
    const isFromMetadata = value === this.file?.title && value !== this.#name;
    return (isFromMetadata ? `${value} ${this.#name}` : value).slice(0, maxLength).toWellFormed();
  }

  #renderCaptionHint() {
    const { value } = this.controls.description;
    this.controls.useCaption.hidden = !this.fileText.caption;
    this.getPart("caption-hint").hidden = !value || value !== this.file?.caption;
  }
}
