/** What the model is for, and how far to trust it. */

import { byId, make } from "./dom.js";
import { showNotice } from "./notices.js";

const ON_PHONE = "The model runs on this device. Your photos are kept here, and never leave it.";
const ON_SERVER =
  "Each photo is sent to the computer that serves this page, which answers and keeps no copy. " +
  "Your photos are kept on this device.";

/** @param {import("../types.js").About} about */
export function showAbout(about) {
  document.title = `${about.subject} · plantnet`;
  byId("subject").textContent = about.subject;
  byId("about-title").textContent = `A model for ${about.subject}`;
  byId("about-score").textContent = about.score;
  byId("about-privacy").textContent = about.onPhone ? ON_PHONE : ON_SERVER;
  byId("about-licences").hidden = !about.onPhone;
  for (const list of ["welcome-classes", "about-classes"]) {
    byId(list).replaceChildren(...about.classes.map((name) => make("li", "", name)));
  }
  for (const title of about.cautions) showNotice(title, { tone: "danger", title });
  byId("open-about").onclick = () => /** @type {HTMLDialogElement} */ (byId("about")).showModal();
}
