// The dialog that shows titles and captions from files' metadata before they are saved.
import { createLimiter } from "./concurrency.js";
import { cloneTemplate, getById, getPart, setMessage } from "./dom.js";

const runExclusively = createLimiter(1);

function createRow(draft) {
  const row = cloneTemplate("review-template");
  getPart(row, "name").textContent = draft.name;
  for (const [part, text] of Object.entries(draft.form.fileText)) setMessage(getPart(row, part), text);
  return row;
}

/** Ask which of the `drafts` keep their file's text. Resolves to false if the user cancels. */
export const reviewFileText = (drafts) => runExclusively(async () => {
  const dialog = getById("review");
  const rows = drafts.map(createRow);
  getPart(dialog, "rows").replaceChildren(...rows);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue !== "save") return false;
  drafts.forEach((draft, index) => draft.reviewFileText(rows[index].querySelector("input").checked));
  return true;
});
