/** Shift-clicking a checkbox that matches `selector` gives its state to all from the last one clicked. */
export function enableRangeSelection(container, selector) {
  let anchor = null;
  container.addEventListener("click", ({ target, shiftKey }) => {
    if (!target.matches(selector)) return;
    if (shiftKey && anchor?.isConnected) {
      const checkboxes = [...container.querySelectorAll(selector)];
      const indexes = [anchor, target].map((checkbox) => checkboxes.indexOf(checkbox));
      for (const checkbox of checkboxes.slice(Math.min(...indexes), Math.max(...indexes) + 1)) {
        checkbox.checked = target.checked;
      }
    }
    anchor = target;
  });
}

/** Show on `checkbox` whether none, some or all of `totalCount` items are checked. */
export function setAggregateState(checkbox, checkedCount, totalCount) {
  checkbox.checked = checkedCount > 0 && checkedCount === totalCount;
  checkbox.indeterminate = checkedCount > 0 && checkedCount < totalCount;
}
