/** Every photo of every plot. What storage refuses stays in memory, and can still be downloaded. */

import { HOME, erase, readFile, readPhotos, write } from "./database.js";

/** @import { Photo } from "../types.js" */
/** @import { Files } from "./database.js" */

/** Sends a `change` event whenever a photo, or whether it is saved, has changed. */
export class Notebook extends EventTarget {
  /** @type {Map<string, Photo>} */
  #photos = new Map();
  /** Changes that storage has not taken yet. @type {Map<string, Files>} */
  #unwritten = new Map();
  /** Photos whose last change storage refused. @type {Set<string>} */
  refused = new Set();
  #otherTabs = new BroadcastChannel(HOME);

  async open() {
    this.#otherTabs.onmessage = ({ data }) => this.#show(data.id, data.photo);
    for (const photo of await readPhotos()) this.#photos.set(photo.id, photo);
  }

  get allSaved() {
    return this.#unwritten.size === 0;
  }

  /** Oldest first. @param {string} [plot] */
  photos(plot) {
    const photos = [...this.#photos.values()];
    const chosen = photos.filter((photo) => plot === undefined || photo.plot === plot);
    return chosen.sort((a, b) => a.added - b.added);
  }

  /** @param {string} id */
  photo(id) {
    return this.#photos.get(id);
  }

  /** @param {string} id @param {keyof Files} kind */
  async file(id, kind) {
    return this.#unwritten.get(id)?.[kind] ?? readFile(id, kind);
  }

  /** @param {Photo} photo @param {Files} [newFiles] */
  async save(photo, newFiles = {}) {
    const { id } = photo;
    const files = { ...this.#unwritten.get(id), ...newFiles };
    this.#unwritten.set(id, files);
    this.#show(id, photo);
    try {
      await write(photo, files);
      if (this.#unwritten.get(id) === files) this.#unwritten.delete(id);
      this.refused.delete(id);
      this.#otherTabs.postMessage({ id, photo });
    } catch {
      if (this.#photos.has(id)) this.refused.add(id);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} id @param {Partial<Photo>} changes @param {Files} [files] */
  async update(id, changes, files) {
    const photo = this.#photos.get(id);
    if (photo) await this.save({ ...photo, ...changes }, files);
  }

  /** @param {string[]} ids */
  async remove(ids) {
    for (const id of ids) {
      this.#unwritten.delete(id);
      this.refused.delete(id);
      this.#show(id, undefined);
      await erase(id);
      this.#otherTabs.postMessage({ id });
    }
  }

  async saveRefused() {
    for (const id of [...this.refused]) await this.update(id, {});
  }

  /** @param {string} id @param {Photo | undefined} photo */
  #show(id, photo) {
    if (photo) this.#photos.set(id, photo);
    else this.#photos.delete(id);
    this.dispatchEvent(new Event("change"));
  }
}
