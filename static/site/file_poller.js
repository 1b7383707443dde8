// Polling for the results of background work on uploaded files.
import { ApiError, listOwnResources } from "./api.js";

const MIN_INTERVAL = 1000;
const MAX_INTERVAL = 15_000;
const BACKOFF_FACTOR = 1.3;
const IDS_PER_REQUEST = 24; // The API's page size.

const watchersById = new Map();
let interval = MIN_INTERVAL;
let timer = null;

const isProcessing = ({ file, embedding }) => file.state === "pending" || embedding === "pending";
const serializeResults = ({ file, embedding }) => JSON.stringify([file, embedding]);

async function pollBatch(ids) {
  const resourcesById = new Map((await listOwnResources(ids)).map((resource) => [resource.id, resource]));
  for (const id of ids) {
    const [watcher, resource] = [watchersById.get(id), resourcesById.get(id)];
    if (!resource || !isProcessing(resource)) watchersById.delete(id);
    if (!watcher || !resource || serializeResults(resource) === watcher.results) continue;
    interval = MIN_INTERVAL;
    watcher.results = serializeResults(resource);
    watcher.onChange(resource);
  }
}

async function poll() {
  interval = Math.min(interval * BACKOFF_FACTOR, MAX_INTERVAL);
  const ids = document.hidden ? [] : [...watchersById.keys()];
  try {
    while (ids.length) await pollBatch(ids.splice(0, IDS_PER_REQUEST));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  } finally {
    timer = watchersById.size ? setTimeout(poll, interval) : null;
  }
}

/** Call `onChange` with the resource whenever its `file` or `embedding` changes, until its processing has ended. */
export function watchFile(resource, onChange) {
  if (!isProcessing(resource)) return;
  watchersById.set(resource.id, { results: serializeResults(resource), onChange });
  interval = MIN_INTERVAL;
  timer ??= setTimeout(poll, interval);
}

export function unwatchFile(id) {
  watchersById.delete(id);
}
