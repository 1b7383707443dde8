import { EVENT_BATCH_SIZE, isRetryable, createUuid } from "./api.js";

// The session has expired. The request can succeed after the user signs in again.
const SESSION_ERRORS = ["not_authenticated", "csrf_failed"];

/** Queue events and send them in batches, with backoff. Nothing is logged without `tagging`. */
export function createEventLog({ api, tagging, listen, outbox, edit }) {
  const queue = new Set();
  let sequence = 0, failureCount = 0, pendingFlush, timer;

  async function sendQueue(keepalive) {
    while (queue.size) {
      const events = [...queue].slice(0, EVENT_BATCH_SIZE);
      try {
        await api.sendEvents({ tagging, edit, events }, { keepalive });
      } catch ({ status, code }) {
        if (isRetryable(status) || SESSION_ERRORS.includes(code)) {
          clearTimeout(timer);
          timer = setTimeout(flush, Math.min(2 ** failureCount++, 60) * 1000 * (1 + Math.random()));
          return;
        }
      }
      failureCount = 0;
      outbox?.remove(events);
      for (const event of events) queue.delete(event);
    }
  }

  function flush() {
    clearTimeout(timer);
    timer = null;
    return (pendingFlush ??= sendQueue(false).finally(() => (pendingFlush = null)));
  }

  function recordEvent(kind, tag, list = null, count) {
    if (!tagging) return;
    const time = new Date().toISOString();
    const event = { id: createUuid(), sequence: ++sequence, list, kind, tag, count, time };
    queue.add(event);
    outbox?.add(tagging, event);
    timer ??= setTimeout(flush, 1000);
  }

  /** Send the queue and `outcome` with keepalive, because the page is about to unload. */
  function sendOutcome(outcome) {
    if (!tagging) return;
    sendQueue(true);
    api.sendEvents({ tagging, edit, events: [], outcome }, { keepalive: true }).catch(() => {});
  }

  listen(window, "pagehide", () => sendQueue(true));
  listen(document, "visibilitychange", () => document.hidden && sendQueue(true));
  return { recordEvent, flush, sendOutcome };
}
