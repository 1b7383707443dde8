// Requests to the site's API. A failure is an ApiError, whose status is 0 if the connection was lost.

const RESOURCES_URL = "/api/v1/resources/";
const REQUEST_TIMEOUT = 30_000;
const SIGN_IN_POLL_INTERVAL = 500;
const SIGN_IN_CODES = ["not_authenticated", "csrf_failed"];

// From the cookie, because signing in again in another tab replaces the token.
const getCsrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
const accountId = document.querySelector("[data-account]")?.dataset.account;

export const sessionHeaders = {
  get "X-CSRFToken"() {
    return getCsrfToken();
  },
  // The server refuses this page's requests while this account is not the one signed in.
  ...(accountId && { "X-Tagsite-Account": accountId }),
};

function describeStatus(status) {
  if (status === 0) return gettext("The server cannot be reached.");
  if (status >= 500) return interpolate(gettext("Something went wrong on our side (error %s)."), [status]);
  return interpolate(gettext("The server refused this (error %s)."), [status]);
}

export class ApiError extends Error {
  constructor(status, errors = []) {
    super(errors.map((error) => error.message).join(" ") || describeStatus(status));
    this.status = status;
    this.errors = errors;
    this.code = errors[0]?.code;
  }

  /** Whether the same request may succeed later. */
  get isRetryable() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }

  get requiresSignIn() {
    return SIGN_IN_CODES.includes(this.code);
  }
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function sendRequest(method, url, body, { onProgress, signal, headers, responseType = "json", timeout = REQUEST_TIMEOUT } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = responseType;
    request.timeout = timeout;
    for (const header of Object.entries({ ...sessionHeaders, ...headers })) request.setRequestHeader(...header);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      if (request.status >= 200 && request.status < 300) resolve(request.response);
      else reject(new ApiError(request.status, request.response?.errors));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

export function uploadFile(file, uploadId, options) {
  const form = new FormData();
  form.append("upload_id", uploadId);
  form.append("file", file);
  return sendRequest("POST", RESOURCES_URL, form, { ...options, timeout: 0 });
}

export const patchResource = (id, changes) => sendRequest("PATCH", `${RESOURCES_URL}${id}/`, JSON.stringify(changes));

export async function listOwnResources(ids) {
  const query = new URLSearchParams([["mine", true], ...ids.map((id) => ["id", id])]);
  return (await sendRequest("GET", `${RESOURCES_URL}?${query}`, null)).results;
}

export const completeOwnTag = (q) => sendRequest("GET", `/api/v1/tags/?${new URLSearchParams({ q, mine: true })}`, null);

export const discardUpload = (uploadId) => sendRequest("DELETE", `${RESOURCES_URL}?upload_id=${uploadId}`, null);

export async function readFileRange(url, start, end) {
  const headers = { Range: `bytes=${start}-${end - 1}` };
  try {
    return await sendRequest("GET", url, null, { headers, responseType: "arraybuffer", timeout: 0 });
  } catch (error) {
    // With an expired session one's own file is a 404 too. The API's error tells the two apart.
    if (error.status === 404) await sendRequest("GET", `${RESOURCES_URL}?before=0`, null);
    throw error;
  }
}

export function describeRetry(error) {
  if (error.requiresSignIn) return gettext("Waiting for you to sign in again.");
  return `${error.message} ${gettext("Trying again; nothing is lost.")}`;
}

/** Resolves after `delay` milliseconds, or when the network returns. */
function waitToRetry(delay) {
  const abortController = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, delay);
    addEventListener("online", resolve, { signal: abortController.signal });
  }).finally(() => abortController.abort());
}

/** Show the sign-in notice until signing in replaces `staleToken`. Polling the server would resend whole files. */
async function waitForSignIn(staleToken) {
  const notice = document.getElementById("signed-out");
  notice.hidden = false;
  while (getCsrfToken() === staleToken) await waitToRetry(SIGN_IN_POLL_INTERVAL);
  notice.hidden = true;
}

/** Repeat `request` while it fails with a temporary error or an expired session. */
export async function retryRequest(request, { onRetry, signal } = {}) {
  for (let delay = 1000; ; delay = Math.min(2 * delay, 15_000)) {
    signal?.throwIfAborted();
    const csrfToken = getCsrfToken();
    try {
      return await request();
    } catch (error) {
      if (!error.isRetryable && !error.requiresSignIn) throw error;
      onRetry?.(error);
      await (error.requiresSignIn ? waitForSignIn(csrfToken) : waitToRetry(delay));
    }
  }
}
