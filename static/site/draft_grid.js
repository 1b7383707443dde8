// The upload page's grid of drafts, its selection, and which form is shown beside it.
import { getById } from "./dom.js";
import { enableRangeSelection, setAggregateState } from "./range_selection.js";
import { SelectionForm } from "./selection_form.js";

export class DraftGrid {
  selectionForm = new SelectionForm();
  /** The draft whose form is shown, unless `selectionForm` is. */
  current = null;
  #drafts = [];
  #isEditingSelection = false;
  #onChange;

  /** `onChange` is called when `render` is due. */
  constructor(onChange) {
    this.#onChange = onChange;
    const tiles = getById("tiles");
    enableRangeSelection(tiles, "input:enabled");
    tiles.addEventListener("change", () => this.#editSelection());
    tiles.addEventListener("keydown", (event) => this.#handleKey(event));
    getById("select-all").addEventListener("change", ({ target }) => this.selectAll(target.checked));
    getById("edit-selection").addEventListener("click", () => {
      this.#editSelection();
      this.render();
      this.selectionForm.tagField.focus();
    });
  }

  /** The drafts that have been neither saved nor discarded, in order. */
  get drafts() {
    return this.#drafts.filter((draft) => draft.state !== "closed");
  }

  get editableDrafts() {
    return this.#drafts.filter((draft) => draft.isEditable);
  }

  get selectedDrafts() {
    return this.editableDrafts.filter((draft) => draft.tile.checkbox.checked);
  }

  add(draft) {
    this.#drafts.push(draft);
    draft.tile.button.addEventListener("click", () => this.open(draft));
    draft.form.controls.previous.addEventListener("click", () => this.#step(-1, "previous"));
    draft.form.controls.next.addEventListener("click", () => this.#step(1, "next"));
    if (!this.current) this.#setCurrent(draft);
    this.#onChange();
  }

  /** Remove a closed `draft`. If it was current, open the next one and pass on the focus. */
  remove(draft) {
    const elements = [draft.form.element, draft.tile.element];
    const hadFocus = elements.some((element) => element.contains(document.activeElement));
    const index = this.#drafts.indexOf(draft);
    this.#drafts.splice(index, 1);
    for (const element of elements) element.remove();
    if (draft !== this.current) return;
    const next = this.#drafts.slice(index).find((other) => other.isEditable);
    this.#setCurrent(next ?? this.editableDrafts[0] ?? this.drafts[0] ?? null);
    this.render();
    if (hadFocus) (this.current?.isEditable ? this.current.form.tagField : getById("files")).focus();
  }

  open(draft) {
    this.#isEditingSelection = false;
    this.#setCurrent(draft);
    this.render();
    this.#scrollToTile(draft.tile.element);
  }

  selectAll(isSelected) {
    for (const draft of this.editableDrafts) draft.tile.checkbox.checked = isSelected;
    this.#editSelection();
  }

  render() {
    const { drafts, selectedDrafts, current } = this;
    this.#isEditingSelection &&= selectedDrafts.length > 1;
    getById("workspace").hidden = !drafts.length;
    getById("workspace").classList.toggle("has-grid", drafts.length > 1);
    setAggregateState(getById("select-all"), selectedDrafts.length, this.editableDrafts.length);
    getById("edit-selection").hidden = this.#isEditingSelection || selectedDrafts.length < 2;
    this.selectionForm.show(this.#isEditingSelection ? selectedDrafts : []);
    if (!current || current.state === "closed") return;
    const { element, controls, isBusy } = current.form;
    element.hidden = this.#isEditingSelection;
    controls.copyToSelected.hidden = !selectedDrafts.some((draft) => draft !== current);
    const position = [drafts.indexOf(current) + 1, drafts.length];
    current.form.getPart("position").textContent = interpolate(gettext("%s of %s"), position);
    // Text that arrives after Save was pressed has not been read.
    if (!element.hidden && !isBusy) current.reviewFileText(true);
  }

  #setCurrent(draft) {
    if (this.current && this.current !== draft) {
      const { form, tile, state } = this.current;
      if (state !== "closed") form.tagField.commit();
      form.element.querySelector("audio, video")?.pause();
      form.element.hidden = true;
      tile.isCurrent = false;
    }
    this.current = draft;
    if (!draft) return;
    draft.tile.isCurrent = true;
    if (draft.hasStaleSuggestions) draft.form.tagField.refresh();
    draft.hasStaleSuggestions = false;
  }

  #editSelection() {
    const { selectedDrafts } = this;
    if (selectedDrafts.length === 1) this.#setCurrent(selectedDrafts[0]);
    this.#isEditingSelection = true;
    this.#onChange();
  }

  /** Open the draft at `offset` from the current one, wrapping around, and focus its control `controlName`. */
  #step(offset, controlName) {
    const { drafts } = this;
    this.open(drafts.at((drafts.indexOf(this.current) + offset) % drafts.length));
    this.current.form.controls[controlName].focus({ preventScroll: true });
  }

  /** Scroll the grid alone, so that the form stays in view. */
  #scrollToTile(element) {
    const tiles = getById("tiles");
    const [tile, view] = [element, tiles].map((node) => node.getBoundingClientRect());
    const getOverflow = (start, end) => Math.min(tile[start] - view[start], 0) + Math.max(tile[end] - view[end], 0);
    tiles.scrollBy(getOverflow("left", "right"), getOverflow("top", "bottom"));
  }

  #handleKey(event) {
    const { drafts } = this;
    const tiles = getById("tiles");
    const columnCount = drafts.filter(({ tile }) => tile.element.offsetTop === drafts[0].tile.element.offsetTop).length;
    const forward = tiles.matches(":dir(rtl)") ? -1 : 1;
    const index = drafts.findIndex(({ tile }) => tile.element.contains(event.target));
    const targetIndex = {
      ArrowLeft: index - forward,
      ArrowRight: index + forward,
      ArrowUp: index - columnCount,
      ArrowDown: index + columnCount,
      Home: 0,
      End: drafts.length - 1,
    }[event.key];
    const draft = drafts[targetIndex];
    if (!draft || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.open(draft);
    // From a checkbox the focus moves to a checkbox, so that Space and the arrows select many files.
    const { checkbox, button } = draft.tile;
    (event.target.matches("input") && !checkbox.disabled ? checkbox : button).focus();
  }
}
