/** Run an operation of the background worker. A failure rejects with its `message` and `status`. */
export async function callWorker(operation, params) {
  const { result, error } = await chrome.runtime.sendMessage({ operation, params });
  if (error) throw Object.assign(new Error(), error);
  return result;
}

/** Return the host permission pattern for `url`. Firefox's patterns cannot include a port. */
export function getHostPattern(url) {
  const { protocol, hostname } = new URL(url);
  return `${protocol}//${hostname}/*`;
}
