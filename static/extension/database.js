// IndexedDB rather than chrome.storage, which content scripts can read: this holds the token.
const openRequest = indexedDB.open("tagsite");
openRequest.onupgradeneeded = () => {
  for (const name of ["settings", "sites", "outbox"]) {
    openRequest.result.createObjectStore(name, { autoIncrement: true });
  }
};
const database = new Promise((resolve, reject) => {
  openRequest.onsuccess = () => resolve(openRequest.result);
  openRequest.onerror = () => reject(openRequest.error);
});

/** Call `method` on the object store `storeName`, and resolve once the transaction has committed. */
export async function callStore(storeName, method, ...args) {
  const transaction = (await database).transaction(storeName, "readwrite");
  const request = transaction.objectStore(storeName)[method](...args);
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}
