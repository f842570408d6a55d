/**
 * Serves the app from the phone. The export puts `FILES`, each file's path and hash, above this
 * text, so that the browser sees a new worker whenever any file has changed.
 */

/* global FILES */

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const home = worker.registration.scope;
const CACHE = `plantnet:${home}`;

// Files are kept under their hashes: an update fetches only what changed, a broken one goes on
// where it stopped, and the old version stays whole until the new one is.
const keyOf = (/** @type {string} */ path) => `${home}${path}?${encodeURIComponent(FILES[path])}`;

worker.addEventListener("install", (event) => event.waitUntil(keepAll()));
worker.addEventListener("activate", (event) => event.waitUntil(dropOthers()));
worker.addEventListener("message", () => worker.skipWaiting());

worker.addEventListener("fetch", (event) => {
  const address = event.request.url.split(/[?#]/)[0];
  const path = address.slice(home.length) || "index.html";
  if (address.startsWith(home) && Object.hasOwn(FILES, path)) event.respondWith(kept(path));
});

async function keepAll() {
  await Promise.all(Object.keys(FILES).map(kept));
  await worker.skipWaiting();
}

async function dropOthers() {
  const cache = await caches.open(CACHE);
  const wanted = new Set(Object.keys(FILES).map(keyOf));
  for (const request of await cache.keys()) {
    if (!wanted.has(request.url)) await cache.delete(request);
  }
  await worker.clients.claim();
}

/** @param {string} path */
async function kept(path) {
  const cache = await caches.open(CACHE);
  const found = await cache.match(keyOf(path));
  if (found) return found;
  // The hash refuses a stale or half-uploaded file. Some hosts add to HTML, or redirect it.
  const integrity = path === "index.html" ? "" : FILES[path];
  const response = await fetch(home + path, { cache: "no-store", integrity });
  if (!response.ok) throw new Error(`${path} is missing.`);
  const headers = { "Content-Type": response.headers.get("Content-Type") ?? "" };
  const copy = new Response(await response.blob(), { headers });
  await cache.put(keyOf(path), copy.clone());
  return copy;
}
