/** The plot's photos, newest first, a page at a time. */

import { verdictOf } from "../words.js";
import { byId, make, verdictTitle } from "./dom.js";
import { picturesOf } from "./picture.js";

/** @import { About, Photo } from "../types.js" */
/** @import { Notebook } from "../saving/notebook.js" */

const PAGE = 24;
const onlyUncertain = /** @type {HTMLInputElement} */ (byId("only-uncertain"));

export class Gallery {
  /** @type {Map<string, {photo: Photo, row: HTMLElement}>} */
  #rows = new Map();
  /** @type {Photo[]} */
  #photos = [];
  #limit = PAGE;
  #notebook;
  #about;
  #open;

  /** @param {Notebook} notebook @param {About} about @param {(id: string) => void} open */
  constructor(notebook, about, open) {
    this.#notebook = notebook;
    this.#about = about;
    this.#open = open;
    onlyUncertain.onchange = () => this.draw(this.#photos);
    byId("more").onclick = () => {
      this.#limit += PAGE;
      this.draw(this.#photos);
    };
  }

  /** @param {Photo[]} photos oldest first */
  draw(photos) {
    this.#photos = photos;
    byId("welcome").hidden = photos.length > 0;
    byId("gallery").hidden = photos.length === 0;

    const answered = photos.filter((photo) => photo.answer).reverse();
    const waiting = photos.filter((photo) => !photo.answer);
    const uncertain = answered.filter((photo) => photo.answer?.reason && !photo.label);
    const listed = onlyUncertain.checked ? uncertain : [...answered, ...waiting];
    byId("more").hidden = listed.length <= this.#limit;
    byId("more").textContent = `Show more (${listed.length - this.#limit} left)`;
    this.#list(listed.slice(0, this.#limit));
  }

  /** Rows stay in place where they can, and so does the keyboard's focus. @param {Photo[]} photos */
  #list(photos) {
    const ids = new Set(photos.map(({ id }) => id));
    for (const [id, { row }] of this.#rows) {
      if (ids.has(id)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    const list = byId("photos");
    photos.forEach((photo, place) => {
      const old = this.#rows.get(photo.id);
      const row = old?.row ?? make("li", "", make("button", ""));
      if (old?.photo !== photo) this.#fill(/** @type {HTMLElement} */ (row.firstChild), photo);
      this.#rows.set(photo.id, { photo, row });
      if (list.children[place] !== row) list.insertBefore(row, list.children[place] ?? null);
    });
  }

  /** @param {HTMLElement} button @param {Photo} photo */
  #fill(button, photo) {
    const verdict = verdictOf(photo);
    const note = make("span", "note", verdict.note);
    const words = make("span", "words", verdictTitle(verdict, "span"), note, make("span", "small", photo.name));
    const pictures = picturesOf(photo, this.#notebook, this.#about);
    for (const picture of pictures) picture.setAttribute("aria-hidden", "true");
    button.className = verdict.kind;
    button.onclick = () => this.#open(photo.id);
    button.replaceChildren(...pictures, words);
  }
}
