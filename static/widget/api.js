export const EVENT_BATCH_SIZE = 100; // Keepalive requests are limited to 64 KB.

/** @type {import("./types.js").HttpApi} */
export function httpApi({ url = "/api/v1/", headers, collection, key, timeout = 8000 } = {}) {
  async function sendRequest(path, { query, body, keepalive }) {
    // A public key in the query string, unlike one in a header, needs no CORS preflight for a GET.
    const search = String(new URLSearchParams({ ...query, ...(key && { key }) }));
    const response = await fetch(url.replace(/\/?$/, "/") + path + (search && `?${search}`), {
      method: body ? "POST" : "GET",
      headers: { ...(body && { "Content-Type": "application/json" }), ...headers },
      body: body && JSON.stringify({ collection, ...body }),
      signal: AbortSignal.timeout(timeout),
      keepalive,
    });
    const { ok, status } = response;
    if (ok) return status === 204 ? null : response.json();
    const { errors } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(`HTTP ${status}`), errors?.[0], { status });
  }

  return {
    suggest: (body) => sendRequest("suggestions/", { body }),
    complete: (q) => sendRequest("tags/", { query: { q, ...(collection && { collection }) } }),
    sendEvents: (body, options) => sendRequest("events/", { body, ...options }),
    muteTag: (tag) => sendRequest("muted-tags/", { body: { tag } }),
  };
}

/** Return a version 4 UUID. `crypto.randomUUID` is unavailable outside secure contexts. */
export const createUuid = () =>
  "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () =>
    (crypto.getRandomValues(new Uint8Array(1))[0] % 16).toString(16),
  );

/** Return whether a failed request should be retried. `status` is undefined for a network error. */
export const isRetryable = (status) => !status || status === 429 || status >= 500;
