/** Choosing, naming, downloading and deleting plots. A plot is a name that photos share. */

import { HOME } from "../saving/database.js";
import { download } from "../saving/download.js";
import { photoCount } from "../words.js";
import { byId } from "./dom.js";
import { askName, askToDelete } from "./question.js";

/** @import { Notebook } from "../saving/notebook.js" */

const picker = /** @type {HTMLSelectElement} */ (byId("plot"));

/** Sends `change` when another plot is chosen. */
export class Plots extends EventTarget {
  #notebook;

  /** @param {Notebook} notebook */
  constructor(notebook) {
    super();
    this.#notebook = notebook;
    this.current = remembered() ?? this.#latest();
    picker.onchange = () => this.#choose(picker.value);
    byId("new-plot").onclick = () => this.#create();
    byId("rename-plot").onclick = () => this.#rename();
    byId("delete-plot").onclick = () => this.#delete();
    byId("download").onclick = () => this.#download("download", this.current);
    byId("download-all").onclick = () => this.#download("download-all");
  }

  draw() {
    const names = [...new Set([...this.#names(), this.current])];
    const listed = [...picker.options].map((option) => option.value);
    // Replacing the options would close the list under the user's finger.
    if (JSON.stringify(names) !== JSON.stringify(listed)) {
      picker.replaceChildren(...names.map((name) => new Option(name, name)));
    }
    if (picker.value !== this.current) picker.value = this.current;
    const here = this.#notebook.photos(this.current).length;
    byId("download").hidden = byId("delete-plot").hidden = here === 0;
    byId("download-all").hidden = here === this.#notebook.photos().length;
  }

  #names() {
    return new Set(this.#notebook.photos().map((photo) => photo.plot));
  }

  #latest() {
    return this.#notebook.photos().at(-1)?.plot ?? "Plot 1";
  }

  /** @param {string} name */
  #choose(name) {
    this.current = name;
    remember(name);
    this.dispatchEvent(new Event("change"));
  }

  async #create() {
    const taken = this.#names();
    let number = taken.size + 1;
    while (taken.has(`Plot ${number}`)) number++;
    const name = await askName("Name the new plot", "Its photos are counted together.", `Plot ${number}`);
    if (name) this.#choose(name);
  }

  async #rename() {
    const old = this.current;
    let name = await askName("Rename this plot", "", old);
    while (name !== old && this.#names().has(name)) {
      name = await askName("Rename this plot", "Another plot has that name.", name);
    }
    if (!name) return;
    for (const { id } of this.#notebook.photos(old)) this.#notebook.update(id, { plot: name });
    this.#choose(name);
  }

  async #delete() {
    const ids = this.#notebook.photos(this.current).map(({ id }) => id);
    if (!(await askToDelete(`Delete ${this.current} and its ${photoCount(ids.length)}?`))) return;
    await this.#notebook.remove(ids);
    this.#choose(this.#latest());
    await this.#notebook.saveRefused();
  }

  /** @param {string} buttonId @param {string} [plot] */
  async #download(buttonId, plot) {
    const button = /** @type {HTMLButtonElement} */ (byId(buttonId));
    button.disabled = true;
    try {
      await download(this.#notebook, this.#notebook.photos(plot), plot ?? "plots");
    } finally {
      button.disabled = false;
    }
  }
}

function remembered() {
  try {
    return localStorage.getItem(HOME);
  } catch {
    return null; // the browser blocks storage
  }
}

/** @param {string} name */
function remember(name) {
  try {
    localStorage.setItem(HOME, name);
  } catch {
    // The page will open on the latest photo's plot.
  }
}
