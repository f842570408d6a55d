/** One photo's answer in full, where a person can confirm or correct it. */

import { summarise } from "../summary.js";
import { chance, verdictOf } from "../words.js";
import { bar, byId, make, verdictTitle } from "./dom.js";
import { picturesOf } from "./picture.js";
import { askName, askToDelete } from "./question.js";

/** @import { About, Chance, Photo } from "../types.js" */
/** @import { Notebook } from "../saving/notebook.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("photo"));
const correction = /** @type {HTMLSelectElement} */ (byId("correction"));

export class PhotoSheet {
  #id = "";
  #drawn = "";
  #notebook;
  #about;

  /** @param {Notebook} notebook @param {About} about */
  constructor(notebook, about) {
    this.#notebook = notebook;
    this.#about = about;
    correction.onchange = () => this.#correct();
    byId("delete-photo").onclick = () => this.#delete();
  }

  /** @param {string} id */
  open(id) {
    this.#id = id;
    dialog.showModal();
    dialog.scrollTop = 0;
    this.draw();
  }

  draw() {
    if (!dialog.open) return;
    const photo = this.#notebook.photo(this.#id);
    if (!photo) return dialog.close();
    const warnings = this.#warnings(photo);
    const content = JSON.stringify([photo, warnings]);
    if (content === this.#drawn) return;
    this.#drawn = content;

    const verdict = verdictOf(photo);
    const title = Object.assign(verdictTitle(verdict, "h2"), { id: "verdict-title" });
    const box = make("div", verdict.kind, title, make("p", "note", verdict.note));
    if (verdict.advice) box.append(make("p", "", verdict.advice));
    byId("verdict").replaceChildren(box, ...warnings.map((text) => make("p", "notice warning", text)));
    byId("photo-facts").textContent = factsOf(photo);

    const pictures = picturesOf(photo, this.#notebook, this.#about);
    byId("pictures").replaceChildren(...pictures);
    byId("heat-note").hidden = pictures.length < 2;
    const { answer } = photo;
    const chances = answer && answer.reason !== "unfamiliar" && !photo.label ? answer.likeliest : [];
    byId("chances").replaceChildren(...chances.map(chanceRow));
    byId("chances").className = answer?.reason ? "unsure" : "";
    this.#drawLabelling(photo, verdict.kind === "diagnosis" ? verdict.title : "");
  }

  /** @param {Photo} photo */
  #warnings({ id, plot, answer, label }) {
    const warnings = [];
    if (this.#notebook.refused.has(id)) warnings.push("Not saved: storage is full or blocked.");
    if (!answer || label) return warnings;
    if (answer.model !== this.#about.id) return [...warnings, "An earlier model gave this answer."];
    if (!answer.reason && summarise(this.#notebook.photos(plot), this.#about).anotherSetting) {
      warnings.push("This plot's photos come from another setting, so this answer may be wrong.");
    }
    return [...warnings, ...this.#about.cautions];
  }

  /** @param {Photo} photo @param {string} diagnosis */
  #drawLabelling({ id, label }, diagnosis) {
    const question = diagnosis ? "Is this right?" : "Do you know what it is?";
    byId("label-question").textContent = label ? "Your answer" : question;
    const confirm = byId("confirm");
    confirm.hidden = !diagnosis;
    confirm.textContent = `Yes, it is ${diagnosis}`;
    confirm.onclick = () => {
      this.#notebook.update(id, { label: diagnosis });
      correction.focus();
    };

    const ownNames = this.#notebook.photos().map((photo) => photo.label);
    const names = new Set([...this.#about.classes, ...ownNames.filter(Boolean)]);
    const prompt = diagnosis ? "No, it is…" : "It is…";
    correction.replaceChildren(
      new Option(label ? "I do not know" : prompt, ""),
      ...[...names].map((name) => new Option(name, name)),
      new Option("Something else…", ""),
    );
    correction.value = label;
  }

  async #correct() {
    let label = correction.value;
    if (correction.selectedIndex === correction.length - 1) {
      correction.value = this.#notebook.photo(this.#id)?.label ?? "";
      const typed = await askName("What is it?", "A later model can learn a new name from 3 or more photos.", "");
      if (!typed) return;
      const known = [...correction.options].map((option) => option.value);
      label = known.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed;
    }
    await this.#notebook.update(this.#id, { label });
  }

  async #delete() {
    if (!(await askToDelete("Delete this photo?"))) return;
    await this.#notebook.remove([this.#id]);
    await this.#notebook.saveRefused();
  }
}

/** @param {Chance} chance */
function chanceRow({ name, probability }) {
  return make("li", "share", make("span", "", name), make("strong", "", chance(probability)), bar(probability));
}

/** @param {Photo} photo */
function factsOf({ plot, name, origin }) {
  const facts = [plot, name];
  if (origin?.time) facts.push(origin.time.slice(0, 16).replace("T", " "));
  if (origin?.latitude != null) facts.push(`${origin.latitude}, ${origin.longitude}`);
  return facts.join(" · ");
}
