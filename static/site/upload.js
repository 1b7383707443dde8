// The upload page: adding files, restoring drafts, and the actions on one or many of them.
import { createUuid } from "../widget/api.js";
import { createElement, getById, setMessage } from "./dom.js";
import { Draft, sendDiscard, storage } from "./draft.js";
import { DraftGrid } from "./draft_grid.js";
import { DuplicateIndex } from "./duplicates.js";
import { pageState } from "./page_state.js";
import { getUnrejectedKeywords, TagBatch } from "./tag_batch.js";
import { reviewFileText } from "./text_review.js";

const MAX_LISTED_NAMES = 20;

const { resources, otherDrafts } = pageState;
const grid = new DraftGrid(scheduleRender);
// Drafts, those of other pages too, and the saved files of this batch.
const duplicateIndex = new DuplicateIndex();
let lastTagBatch = null;
// The drafts whose keywords were accepted before their uploads ended.
const keywordBatchByDraft = new Map();
let savedCount = 0;
let lastPosition = 0;
let isRenderScheduled = false;

const formatCount = (text, count) => interpolate(text, [count]);
const isSidecar = ({ name }) => /\.xmp$/i.test(name);
const getStem = ({ name }) => name.toLowerCase().split(".")[0];

function announce(text) {
  getById("announcer").textContent = text;
}

function showFileNames(id, text, names) {
  const listedNames = names.length > MAX_LISTED_NAMES ? [...names.slice(0, MAX_LISTED_NAMES), "…"] : names;
  setMessage(getById(id), names.length ? interpolate(text, [names.length, listedNames.join(", ")]) : "");
}

/** `render` visits every draft, so the state changes of one task share a call. */
function scheduleRender() {
  if (isRenderScheduled) return;
  isRenderScheduled = true;
  queueMicrotask(() => {
    isRenderScheduled = false;
    render();
  });
}

function render() {
  const { drafts, editableDrafts } = grid;
  const { uploading = [], failed = [], missing = [] } = Object.groupBy(drafts, (draft) => draft.state);
  getById("summary").textContent = [
    formatCount(ngettext("%s file", "%s files", editableDrafts.length), editableDrafts.length),
    uploading.length && formatCount(gettext("%s uploading"), uploading.length),
    failed.length && formatCount(gettext("%s failed"), failed.length),
  ].filter(Boolean).join(" · ");
  getById("undo-tags").hidden = !lastTagBatch;
  getById("accept-keywords").hidden = !editableDrafts.some((draft) => draft.form.file?.keywords.length);
  const missingText = ngettext("%s file is missing: %s", "%s files are missing: %s", missing.length);
  showFileNames("missing", missingText, missing.map((draft) => draft.name));
  grid.render();
}

function startTagBatch(undoLabel) {
  getById("undo-tags").textContent = undoLabel;
  scheduleRender();
  return (lastTagBatch = new TagBatch());
}

function copyTags(source, candidates) {
  source.form.tagField.commit();
  const targets = candidates.filter((draft) => draft !== source);
  const batch = startTagBatch(gettext("Undo copy"));
  for (const draft of targets) batch.add(draft, source.form.tagField.tags);
  announce(formatCount(ngettext("Tags copied to %s file.", "Tags copied to %s files.", targets.length), targets.length));
}

function acceptKeywords() {
  const batch = startTagBatch(gettext("Undo keywords"));
  for (const draft of grid.editableDrafts) {
    batch.add(draft, getUnrejectedKeywords(draft));
    const isAwaitingMetadata = getRelatedDrafts(draft).some((related) => related.state !== "ready");
    if (isAwaitingMetadata) keywordBatchByDraft.set(draft, batch);
  }
  announce(gettext("Each file's keywords were added to its tags."));
}

function undoTagBatch() {
  lastTagBatch.undo();
  for (const [draft, batch] of keywordBatchByDraft) if (batch === lastTagBatch) keywordBatchByDraft.delete(draft);
  lastTagBatch = null;
  getById("save-all").focus();
  announce(gettext("The added tags were removed."));
  scheduleRender();
}

/** Return `draft`, and the drafts that may be its sidecar or its photo. */
function getRelatedDrafts(draft) {
  const isPartner = (other) => isSidecar(other) !== isSidecar(draft) && getStem(other) === getStem(draft);
  return [draft, ...grid.editableDrafts.filter(isPartner)];
}

function removeJoinedSidecar(sidecar) {
  sidecar.source = null;
  sidecar.close();
  grid.remove(sidecar);
}

const draftListeners = {
  onStateChange: scheduleRender,
  onStored(storedDraft) {
    for (const draft of grid.drafts) if (draft !== storedDraft) draft.hasStaleSuggestions = true;
  },
  onFileChange(draft) {
    const sidecarName = draft.form.file.sidecar;
    const sidecar = sidecarName && grid.drafts.find((other) => other.name === sidecarName && other.state === "ready");
    if (sidecar) removeJoinedSidecar(sidecar);
    keywordBatchByDraft.get(draft)?.add(draft, getUnrejectedKeywords(draft));
    if (getRelatedDrafts(draft).every((related) => related.state === "ready")) keywordBatchByDraft.delete(draft);
    scheduleRender();
  },
  onJoined(sidecar, resource) {
    removeJoinedSidecar(sidecar);
    grid.drafts.find((draft) => draft.id === resource.external_id)?.updateFile(resource);
    announce(interpolate(gettext("%s was joined with %s."), [sidecar.name, resource.file.name]));
  },
};

async function saveDraft(draft) {
  if (!(await draft.save())) return;
  savedCount += 1;
  const { url, title } = draft.resource;
  const link = createElement("a", { href: url }, title || draft.name);
  const receipt = createElement("li", { className: "receipt" }, gettext("Saved:"), " ", link);
  getById("receipts").append(receipt);
  grid.remove(draft);
  announce(receipt.textContent);
  // A failed file keeps the page open, so that its error stays visible.
  if (grid.drafts.length || duplicateIndex.isComparing) return;
  for (const [id, entry] of storage.entries()) if (entry?.savedUrl && !otherDrafts.length) storage.delete(id);
  if (otherDrafts.length) location.assign(location.pathname);
  else location.assign(savedCount === 1 ? url : getById("workspace").dataset.doneUrl);
}

async function saveDrafts(candidates) {
  const drafts = candidates.filter((draft) => !draft.form.isBusy);
  const unreviewedDrafts = [];
  await Promise.all(drafts.filter((draft) => draft.beginSave()).map(async (draft) => {
    // A sidecar joins its photo only while both are drafts.
    await Promise.all(getRelatedDrafts(draft).map((related) => related.uploadEnded));
    if (draft.hasUnreviewedText) unreviewedDrafts.push(draft);
    else await saveDraft(draft);
  }));
  if (unreviewedDrafts.length) {
    if (await reviewFileText(unreviewedDrafts)) await Promise.all(unreviewedDrafts.map(saveDraft));
    else for (const draft of unreviewedDrafts) draft.form.isBusy = false;
  }
  const unsavedDrafts = drafts.filter((draft) => draft.state !== "closed");
  if (!unsavedDrafts.length || candidates.length === 1) return;
  const { length } = unsavedDrafts;
  announce(formatCount(ngettext("%s file was not saved.", "%s files were not saved.", length), length));
  grid.open(unsavedDrafts[0]);
  unsavedDrafts[0].form.tagField.focus();
}

function discardDrafts(drafts) {
  const [{ name, isEditable, form }] = drafts;
  if (drafts.length > 1) {
    if (!confirm(formatCount(gettext("Discard %s files and their tags?"), drafts.length))) return;
  } else if (isEditable && form.tagField.tags.length) {
    if (!confirm(interpolate(gettext("Discard %s and its tags?"), [name]))) return;
  }
  for (const draft of drafts) draft.discard();
  for (const draft of drafts) grid.remove(draft);
  announce(formatCount(ngettext("%s file discarded.", "%s files discarded.", drafts.length), drafts.length));
}

function addDraft(details) {
  const draft = new Draft(details, draftListeners);
  grid.add(draft);
  duplicateIndex.add(draft);
  const { element, controls } = draft.form;
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    saveDrafts([draft]);
  });
  controls.copyToAll.addEventListener("click", () => copyTags(draft, grid.editableDrafts));
  controls.copyToSelected.addEventListener("click", () => copyTags(draft, grid.selectedDrafts));
  controls.discard.addEventListener("click", () => discardDrafts([draft]));
  return draft;
}

function uploadNewFile(file, namesakes) {
  const { name, size } = file;
  lastPosition = Math.max(lastPosition + 1, Date.now());
  const interrupted = namesakes.find(({ state }) => state === "missing" || state === "failed");
  (interrupted ?? addDraft({ id: createUuid(), name, size, position: lastPosition })).upload(file);
}

async function addFiles(files) {
  const results = await Promise.all(files.map((file) => duplicateIndex.runUnlessDuplicate(file, uploadNewFile)));
  const skippedNames = files.filter((_, index) => !results[index]).map((file) => file.name);
  const text = ngettext("%s file was added before: %s", "%s files were added before: %s", skippedNames.length);
  showFileNames("duplicates", text, skippedNames);
  const addedCount = files.length - skippedNames.length;
  announce(formatCount(ngettext("%s file added.", "%s files added.", addedCount), addedCount));
}

/** Rebuild the list from the server's drafts and the storage, in the order in which the files were added. */
function restoreDrafts() {
  const entries = new Map(storage.entries());
  const restored = [];
  const savedFiles = [];
  for (const resource of resources) {
    const { external_id: id, file: { name, size } } = resource;
    if (!entries.get(id)?.isDiscarded) restored.push({ name, size, ...entries.get(id), id, resource });
  }
  for (const draft of otherDrafts) if (!entries.get(draft.id)?.isDiscarded) duplicateIndex.add(draft);
  const storedIds = new Set([...resources.map((resource) => resource.external_id), ...otherDrafts.map((draft) => draft.id)]);
  for (const [id, entry] of entries) {
    lastPosition = Math.max(lastPosition, entry?.position ?? 0);
    if (entry?.isDiscarded) sendDiscard(id);
    else if (storedIds.has(id) || !entry?.name) continue;
    else if (entry.savedUrl) savedFiles.push({ id, ...entry, source: entry.savedUrl });
    // An uploaded file that is no longer a draft was saved, discarded or expired elsewhere.
    else if (entry.uploaded) storage.delete(id);
    else restored.push({ id, ...entry });
  }
  // Files saved from a batch count as duplicates for as long as the rest of it is unfinished.
  for (const savedFile of savedFiles) {
    if (restored.length) duplicateIndex.add(savedFile);
    else storage.delete(savedFile.id);
  }
  for (const details of restored.sort((a, b) => (a.position ?? 0) - (b.position ?? 0))) addDraft(details);
}

function addChosenFiles() {
  const input = getById("files");
  if (input.files.length) addFiles([...input.files]);
  input.value = "";
}

restoreDrafts();
// On a slow connection, files can be chosen before this script has loaded.
addChosenFiles();
getById("files").addEventListener("change", addChosenFiles);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    getById("dropzone").classList.toggle("is-dragged-over", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files]);
  });
}
getById("accept-keywords").addEventListener("click", acceptKeywords);
getById("undo-tags").addEventListener("click", undoTagBatch);
getById("save-all").addEventListener("click", () => {
  if (grid.selectionForm.tagField.commit()) saveDrafts(grid.editableDrafts);
});
grid.selectionForm.element.addEventListener("submit", (event) => {
  event.preventDefault();
  saveDrafts(grid.selectedDrafts);
});
grid.selectionForm.controls.discard.addEventListener("click", () => discardDrafts(grid.selectedDrafts));
addEventListener("beforeunload", (event) => {
  if (duplicateIndex.isComparing || grid.drafts.some((draft) => draft.state === "uploading")) event.preventDefault();
});
