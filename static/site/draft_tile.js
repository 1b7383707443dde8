// One file's cell in the upload page's grid.
import { cloneTemplate, getById, getPart } from "./dom.js";
import { createThumbnail } from "./preview.js";

export class DraftTile {
  #thumbnailKey;

  constructor(name) {
    this.element = cloneTemplate("tile-template");
    this.button = this.element.querySelector("button");
    this.checkbox = this.element.querySelector("input");
    getPart(this.element, "name").textContent = this.button.title = name;
    this.checkbox.ariaLabel = interpolate(gettext("Select %s"), [name]);
    getById("tiles").append(this.element);
  }

  /** Only the current tile is a tab stop. The arrow keys reach the others. */
  set isCurrent(isCurrent) {
    this.button.ariaCurrent = isCurrent ? "true" : null;
    this.button.tabIndex = this.checkbox.tabIndex = isCurrent ? 0 : -1;
  }

  showThumbnail(file) {
    const key = JSON.stringify([file.kind, file.thumbnail, file.waveform]);
    if (key !== this.#thumbnailKey) getPart(this.element, "thumbnail").replaceChildren(createThumbnail(file));
    this.#thumbnailKey = key;
  }

  /** `progress` is from 0 to 1, or undefined. */
  render({ values, progress, problem }) {
    const tagCount = values.tags.length;
    const tagSummary = tagCount ? values.tags.join(", ") : gettext("No tags");
    getPart(this.element, "summary").textContent = problem || tagSummary;
    getPart(this.element, "private").hidden = !values.private;
    this.element.classList.toggle("has-problem", Boolean(problem));
    this.element.classList.toggle("has-tags", tagCount > 0);
    Object.assign(this.element.querySelector("progress"), { hidden: progress === undefined, value: progress || 0 });
  }
}
