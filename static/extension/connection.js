// The stored connection to a Tagsite server, and the outbox of event batches for it.
import { httpApi, isRetryable } from "../widget/api.js";
import { callStore } from "./database.js";

const MAX_OUTBOX_SIZE = 2000;
let pendingFlush = Promise.resolve();

export const getConnection = () => callStore("settings", "get", "connection");

export const createApi = ({ address, token, collection }) =>
  httpApi({
    url: `${address}/api/v1/`,
    headers: { Authorization: `Bearer ${token}` },
    collection: collection || undefined,
  });

/** Store `connection`. A change clears the outbox, whose events belong to the previous account. */
export async function setConnection(connection) {
  const isChanged = JSON.stringify(connection) !== JSON.stringify(await getConnection());
  if (isChanged) await callStore("outbox", "clear");
  await callStore("settings", "put", connection, "connection");
}

export async function enqueueBatch(batch) {
  if ((await callStore("outbox", "count")) < MAX_OUTBOX_SIZE) await callStore("outbox", "add", batch);
  flushOutbox();
}

export function flushOutbox() {
  pendingFlush = pendingFlush.then(sendBatches, sendBatches);
}

async function sendBatches() {
  // The alarm restarts a worker that is stopped before the outbox is empty.
  await chrome.alarms.create("flush", { periodInMinutes: 1 });
  for (const id of await callStore("outbox", "getAllKeys")) {
    const batch = await callStore("outbox", "get", id), connection = await getConnection();
    try {
      if (batch && connection) await createApi(connection).sendEvents(batch);
    } catch ({ status }) {
      if (isRetryable(status)) return;
    }
    await callStore("outbox", "delete", id);
  }
  await chrome.alarms.clearAll();
}
