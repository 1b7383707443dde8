// Log events that the server has not acknowledged, kept in localStorage across page loads.
import { EVENT_BATCH_SIZE, httpApi, isRetryable } from "../widget/api.js";
import { sessionHeaders } from "./api.js";
import { openStorage } from "./draft_storage.js";
import { pageState } from "./page_state.js";

const RETRY_DELAY = 15_000;

const { account, logging } = pageState;
// One entry for each event, so that two tabs cannot overwrite each other's.
const storage = openStorage(`${account}-events`);

/** @type {import("../widget/types.js").Outbox} */
export const outbox = {
  add: (tagging, event) => storage.set(event.id, { tagging, event }),
  remove: (events) => events.forEach((event) => storage.delete(event.id)),
};

/** Send one tagging's stored `events`, or discard them if the account has opted out since. */
async function resendEvents(tagging, events) {
  for (let start = 0; start < events.length; start += EVENT_BATCH_SIZE) {
    const batch = events.slice(start, start + EVENT_BATCH_SIZE);
    try {
      if (logging) await httpApi({ headers: sessionHeaders }).sendEvents({ tagging, events: batch });
    } catch ({ status }) {
      if (isRetryable(status)) {
        setTimeout(resendEvents, RETRY_DELAY, tagging, events.slice(start));
        return;
      }
    }
    outbox.remove(batch);
  }
}

const storedEntries = storage.entries().map(([, entry]) => entry).filter(Boolean);
for (const [tagging, entries] of Map.groupBy(storedEntries, (entry) => entry.tagging)) {
  resendEvents(tagging, entries.map((entry) => entry.event));
}
