// JSON entries in localStorage: unsent changes, and the list of dropped files.

/** localStorage may be full or disabled. The page then works, but a reload loses unsent changes. */
function ignoreStorageErrors(action, fallback) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

export function openStorage(namespace) {
  const prefix = `tagsite:${namespace}:`;
  const get = (id) => ignoreStorageErrors(() => JSON.parse(localStorage.getItem(prefix + id)), null);
  return {
    get,
    set: (id, entry) => ignoreStorageErrors(() => localStorage.setItem(prefix + id, JSON.stringify(entry))),
    delete: (id) => ignoreStorageErrors(() => localStorage.removeItem(prefix + id)),
    entries: () =>
      ignoreStorageErrors(() => Object.keys(localStorage), [])
        .filter((key) => key.startsWith(prefix))
        .map((key) => key.slice(prefix.length))
        .map((id) => [id, get(id)]),
  };
}
