// The selection toolbar of My uploads. The form also works without this script.
import { getById, getPart } from "./dom.js";
import { enableRangeSelection, setAggregateState } from "./range_selection.js";
import { attachTagField } from "./tag_field.js";

const form = getById("bulk-form");
const gallery = document.querySelector(".gallery");
const checkboxes = [...gallery.querySelectorAll("[name=id]")];
const selectPage = getById("select-page");
const { all_matching: selectAllMatching, bulk_tags: tagsInput } = form.elements;

function render() {
  const checkedCount = checkboxes.filter((checkbox) => checkbox.checked).length;
  setAggregateState(selectPage, checkedCount, checkboxes.length);
  if (selectAllMatching) {
    selectAllMatching.checked &&= selectPage.checked;
    selectAllMatching.labels[0].hidden = !selectPage.checked;
  }
  getPart(form, "count").textContent = selectAllMatching?.checked
    ? gettext("All pages selected")
    : interpolate(ngettext("%s selected", "%s selected", checkedCount), [checkedCount]);
  form.hidden = !checkedCount;
}

function setAllChecked(isChecked) {
  for (const checkbox of checkboxes) checkbox.checked = isChecked;
  render();
}

attachTagField(tagsInput, { completesPrivateTags: true, suggestions: false });
enableRangeSelection(gallery, "[name=id]");
selectPage.labels[0].hidden = false;
selectPage.addEventListener("change", () => setAllChecked(selectPage.checked));
getPart(form, "clear").addEventListener("click", () => {
  setAllChecked(false);
  selectPage.focus();
});
for (const element of [gallery, form]) element.addEventListener("change", render);
// Going back restores the checkboxes after this module has run.
addEventListener("pageshow", render);
render();
