/** A small dialog that asks for a name, or whether to delete. */

import { byId } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
const input = /** @type {HTMLInputElement} */ (byId("question-input"));
byId("question-no").onclick = () => dialog.close();

/** Empty if cancelled. @param {string} title @param {string} text @param {string} suggestion */
export async function askName(title, text, suggestion) {
  input.value = suggestion;
  const agreed = await ask(title, text, true);
  return agreed ? input.value.trim().replace(/\s+/g, " ").normalize() : "";
}

/** @param {string} title */
export function askToDelete(title) {
  return ask(title, "This cannot be undone. Download first what you want to keep.", false);
}

/** @param {string} title @param {string} text @param {boolean} naming @returns {Promise<boolean>} */
function ask(title, text, naming) {
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  byId("question-yes").textContent = naming ? "Save" : "Delete";
  byId("question-yes").className = naming ? "primary" : "destructive";
  input.hidden = input.disabled = !naming;
  dialog.returnValue = "";
  dialog.showModal();
  if (naming) input.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
