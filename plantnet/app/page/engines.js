/** The two ways to get an answer. */

/** @import { About, Engine } from "./types.js" */

const PATIENCE_MS = 180_000;

/** Asks `plantnet serve`. @param {About} about @returns {Engine} */
export function serverEngine(about) {
  return async (file) => {
    const request = { method: "POST", body: file, signal: AbortSignal.timeout(PATIENCE_MS) };
    const response = await fetch("answer", request).catch(() => null);
    if (!response?.ok) throw new Error("The computer that runs the model did not answer.");
    const { model, preview, ...reading } = await response.json();
    if (model !== about.id) throw new Error("The model has changed. Reload this page.");
    if ("error" in reading) return reading;
    const jpeg = Uint8Array.from(atob(preview), (letter) => letter.charCodeAt(0));
    return { ...reading, preview: new Blob([jpeg], { type: "image/jpeg" }) };
  };
}

/** Runs the model in a worker, so that the page never waits. @param {About} about @returns {Engine} */
export function phoneEngine(about) {
  /** @type {Worker | null} */
  let worker = start();

  function start() {
    const script = new URL("phone/worker.js", import.meta.url);
    const started = new Worker(script, { type: "module", name: about.id });
    started.addEventListener("error", stop);
    return started;
  }

  // The next photo gets a new worker, and with it fresh memory.
  function stop() {
    worker?.terminate();
    worker = null;
  }

  return (file) =>
    new Promise((resolve, reject) => {
      const fail = (/** @type {string} */ cause) => {
        stop();
        reject(new Error(`The model could not run (${cause}).`));
      };
      worker ??= start();
      worker.onerror = () => fail("part of the app is missing; open it once with a signal");
      worker.onmessage = ({ data }) => ("fault" in data ? fail(data.fault) : resolve(data));
      worker.postMessage({ file, about });
    });
}
