/** The browser's IndexedDB: a record for each photo, and its files apart, as they never change. */

/** @import { Photo } from "../types.js" */
/** @typedef {{original?: Blob, preview?: Blob}} Files */

// Apps in different folders of one host each keep their own photos.
export const HOME = `plantnet:${new URL("..", import.meta.url).pathname}`;
const STORES = ["photo", "original", "preview"];

/** @type {Promise<IDBDatabase> | null} */
let connection = null;
let lastChange = Promise.resolve();

/** @returns {Promise<Photo[]>} */
export async function readPhotos() {
  const database = await connect();
  return resultOf(database.transaction("photo").objectStore("photo").getAll());
}

/** @param {string} id @param {keyof Files} kind @returns {Promise<Blob | undefined>} */
export async function readFile(id, kind) {
  const database = await connect();
  return resultOf(database.transaction(kind).objectStore(kind).get(id));
}

/** Writes all of it or none. @param {Photo} photo @param {Files} files */
export function write(photo, files) {
  return change((transaction) => {
    for (const [store, value] of Object.entries({ photo, ...files })) {
      transaction.objectStore(store).put(value, photo.id);
    }
  });
}

/** @param {string} id */
export function erase(id) {
  return change((transaction) => {
    for (const store of STORES) transaction.objectStore(store).delete(id);
  });
}

/**
 * Each waits its turn, as starting hundreds at once would freeze the page.
 * @param {(transaction: IDBTransaction) => void} make
 */
function change(make) {
  const run = () => transact(make);
  lastChange = lastChange.then(run, run);
  return lastChange;
}

/** @param {(transaction: IDBTransaction) => void} make @returns {Promise<void>} */
async function transact(make) {
  const database = await connect();
  const transaction = database.transaction(STORES, "readwrite", { durability: "strict" });
  return new Promise((resolve, reject) => {
    // Full storage aborts the transaction after each of its requests has succeeded.
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error);
    make(transaction);
  });
}

function connect() {
  connection ??= open();
  return connection;
}

async function open() {
  const request = indexedDB.open(HOME, 1);
  request.onupgradeneeded = () => STORES.forEach((name) => request.result.createObjectStore(name));
  const database = await resultOf(request);
  database.onclose = () => (connection = null);
  return database;
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
