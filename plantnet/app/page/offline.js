/** Keeps the exported app on the phone, and notices a new export. */

import { byId } from "./views/dom.js";
import { showNotice } from "./views/notices.js";

const REMINDER_MS = 3000;

/** Resolves once the app's files can be had without downloading them a second time. */
export async function keepOffline() {
  const readiness = byId("readiness");
  if (!("serviceWorker" in navigator)) {
    readiness.textContent = "Needs a signal: not on HTTPS";
    return;
  }
  const workers = navigator.serviceWorker;
  if (workers.controller) {
    watchForNewExport(workers);
  } else {
    readiness.textContent = "Saving for offline use…";
    if (!(await install(workers))) {
      readiness.textContent = "Needs a signal";
      showNotice("offline", {
        tone: "warning",
        title: "The app could not be saved for offline use.",
        lines: ["Check the signal and the free space, then reload."],
      });
      return;
    }
  }
  readiness.textContent = "Works offline";
}

/** @param {ServiceWorkerContainer} workers @returns {Promise<boolean>} */
async function install(workers) {
  const registration = await workers.register("service-worker.js").catch(() => null);
  const worker = registration?.installing ?? registration?.waiting;
  if (!worker) return Boolean(registration?.active);
  return new Promise((resolve) => {
    worker.onstatechange = () => {
      if (worker.state === "activated") resolve(true);
      if (worker.state === "redundant") resolve(false);
    };
  });
}

/** @param {ServiceWorkerContainer} workers */
async function watchForNewExport(workers) {
  // Reloading under an open camera or a half-typed name would lose it.
  let inUse = false;
  for (const type of ["click", "keydown", "change", "drop"]) {
    addEventListener(type, () => (inUse = true), { capture: true, once: true });
  }
  workers.oncontrollerchange = () => {
    if (!inUse) return location.reload();
    const action = { name: "Use it", run: () => location.reload() };
    showNotice("update", { title: "A new version is ready.", lines: ["Your photos stay."], action });
  };
  const registration = await workers.ready;
  // A new worker that is ready while the old one is busy can be left waiting, so it asks again.
  setInterval(() => registration.waiting?.postMessage("take over"), REMINDER_MS);
  await registration.update().catch(() => null); // with no signal, the saved version serves
}
