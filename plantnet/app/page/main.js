/** Starts the page, and joins its parts. */

import { phoneEngine, serverEngine } from "./engines.js";
import { keepOffline } from "./offline.js";
import { Queue } from "./queue.js";
import { Notebook } from "./saving/notebook.js";
import { showAbout } from "./views/about.js";
import { byId } from "./views/dom.js";
import { Gallery } from "./views/gallery.js";
import { showNotice } from "./views/notices.js";
import { PhotoSheet } from "./views/photo.js";
import { Plots } from "./views/plots.js";
import { showShares } from "./views/shares.js";
import { announce, showStatus } from "./views/status.js";
import { causeOf } from "./words.js";

/** @import { About } from "./types.js" */

addEventListener("unhandledrejection", ({ reason }) => {
  const action = { name: "OK", run: () => showNotice("fault", null) };
  showNotice("fault", { tone: "danger", title: "That did not work.", lines: [causeOf(reason)], action });
});

start();

async function start() {
  const response = await fetch("about.json", { cache: "no-cache" });
  /** @type {About} */
  const about = await response.json();
  showAbout(about);

  const notebook = new Notebook();
  await notebook.open().catch(reportError); // the page still answers, and says what it cannot save
  const queue = new Queue(notebook, about, startEngine(about));
  const plots = new Plots(notebook);
  const sheet = new PhotoSheet(notebook, about);
  const gallery = new Gallery(notebook, about, (id) => sheet.open(id));

  const draw = oncePerFrame(() => {
    const photos = notebook.photos(plots.current);
    plots.draw();
    showShares(photos, about);
    gallery.draw(photos);
    sheet.draw();
    showStatus(notebook, queue);
  });
  for (const source of [notebook, queue, plots]) source.addEventListener("change", draw);
  draw();

  queue.addEventListener("done", (event) => {
    const answered = /** @type {CustomEvent<string[]>} */ (event).detail;
    announce(answered.length);
    const undisturbed = !document.querySelector("dialog[open]") && !queue.rejected.length;
    if (answered.length === 1 && undisturbed) sheet.open(answered[0]);
  });
  addEventListener("beforeunload", (event) => {
    if (!notebook.allSaved) event.preventDefault();
  });
  acceptFiles((files, onlyCopy) => {
    navigator.storage?.persist?.(); // or the browser may clear the photos to make room
    queue.add(files, plots.current, onlyCopy);
  });
}

/** @param {About} about */
async function startEngine(about) {
  if (!about.onPhone) {
    byId("readiness").textContent = "Answers come from the computer";
    return serverEngine(about);
  }
  await keepOffline();
  return phoneEngine(about);
}

/** @param {(files: File[], onlyCopy: boolean) => void} add */
function acceptFiles(add) {
  // The phone's own camera app opens for `<input capture>`, which needs no HTTPS.
  for (const [buttonId, inputId] of [["take", "camera"], ["take-another", "camera"], ["choose", "files"]]) {
    const button = byId(buttonId);
    const input = /** @type {HTMLInputElement} */ (byId(inputId));
    button.onclick = () => input.click();
    button.removeAttribute("disabled");
    input.onchange = () => {
      add([...(input.files ?? [])], inputId === "camera");
      input.value = "";
    };
  }
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    add([...(event.dataTransfer?.files ?? [])], false);
  });
}

/** @param {() => void} draw */
function oncePerFrame(draw) {
  let frame = 0;
  return () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  };
}
