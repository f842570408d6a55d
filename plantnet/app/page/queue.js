/** Saves photos as they arrive, and answers them one at a time, which bounds the memory. */

import { causeOf } from "./words.js";

/** @import { About, Answer, Engine, SavedAnswer } from "./types.js" */
/** @import { Notebook } from "./saving/notebook.js" */

const CHANCES_KEPT = 3;

/** Sends `change` as it goes, and `done` when it has stopped. */
export class Queue extends EventTarget {
  /** Photos of this batch, of which the first `finished` are dealt with. @type {string[]} */
  batch = [];
  finished = 0;
  /** Files that are no photos, each with the reason. @type {string[]} */
  rejected = [];
  /** Why some photos are still waiting. */
  trouble = "";
  #lastAdded = 0;
  #notebook;
  #about;
  #engine;

  /** @param {Notebook} notebook @param {About} about @param {Promise<Engine>} engine */
  constructor(notebook, about, engine) {
    super();
    this.#notebook = notebook;
    this.#about = about;
    this.#engine = engine;
  }

  /** @param {File[]} files @param {string} plot @param {boolean} onlyCopy */
  add(files, plot, onlyCopy) {
    const limit = this.#about.maxMegabytes;
    const ids = [];
    for (const file of files) {
      if (file.size > limit * 2 ** 20) {
        this.rejected.push(`${file.name}: larger than ${limit} MB; save a smaller copy.`);
        continue;
      }
      this.#lastAdded = Math.max(Date.now(), this.#lastAdded + 1);
      const photo = { id: newId(), plot, name: file.name, added: this.#lastAdded, onlyCopy };
      this.#notebook.save({ ...photo, answer: null, origin: null, label: "" }, { original: file });
      ids.push(photo.id);
    }
    this.answer(ids);
  }

  /** @param {string[]} ids */
  async answer(ids) {
    const running = this.batch.length > 0;
    this.batch.push(...ids);
    this.dispatchEvent(new Event("change"));
    if (running) return;
    this.trouble = "";
    try {
      for (; this.finished < this.batch.length; this.finished++) {
        await this.#answerOne(this.batch[this.finished]);
      }
    } catch (error) {
      this.trouble = causeOf(error);
    }
    const answered = this.batch.filter((id) => this.#notebook.photo(id)?.answer);
    this.batch = [];
    this.finished = 0;
    this.dispatchEvent(new Event("change"));
    this.dispatchEvent(new CustomEvent("done", { detail: answered }));
  }

  /** @param {string} id */
  async #answerOne(id) {
    const engine = await this.#engine;
    const photo = this.#notebook.photo(id);
    const file = await this.#notebook.file(id, "original");
    if (!photo || !file) return; // deleted while it waited
    const reading = await engine(file);
    if (!("error" in reading)) {
      const { answer, origin, preview } = reading;
      await this.#notebook.update(id, { answer: this.#toKeep(answer), origin }, { preview });
    } else if (photo.onlyCopy) {
      this.trouble = `${photo.name}: ${reading.error}.`;
    } else {
      this.rejected.push(`${photo.name}: ${reading.error}.`);
      await this.#notebook.remove([id]);
    }
  }

  /** @param {Answer} answer @returns {SavedAnswer} */
  #toKeep({ probabilities, ...rest }) {
    const chances = this.#about.classes.map((name, i) => ({ name, probability: probabilities[i] }));
    chances.sort((a, b) => b.probability - a.probability);
    return { ...rest, model: this.#about.id, likeliest: chances.slice(0, CHANCES_KEPT) };
  }
}

/** Not `crypto.randomUUID`, which plain HTTP lacks. */
function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
