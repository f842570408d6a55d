/** Photos and their table as one zip, which `plantnet adapt` reads as it is. */

import { zip } from "./zip.js";

/** @import { Photo } from "../types.js" */
/** @import { Notebook } from "./notebook.js" */

// As in plantnet/csvfile.py, which takes the apostrophe off again.
const FORMULA = /^'*[=+\-@\t\r]/;
const SUFFIX = /\.[a-z0-9]{2,4}$/i;
const KEPT_MS = 600_000;

/** @param {Notebook} notebook @param {Photo[]} photos @param {string} title */
export async function download(notebook, photos, title) {
  const rows = photos.map(rowOf);
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  const text = lines.map((cells) => `${cells.map(asCell).join(",")}\r\n`);
  // Without the byte-order mark, Excel garbles accents.
  const entries = [{ name: "labels.csv", content: new Blob(["\ufeff", ...text]) }];
  for (const photo of photos) {
    const content = await notebook.file(photo.id, "original");
    if (!content) throw new Error(`${photo.name} is no longer in this browser's storage.`);
    entries.push({ name: pathOf(photo), content });
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await zip(entries));
  link.download = `${plainName(title)}-${new Date().toLocaleDateString("sv")}.zip`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}

/** @param {Photo} photo */
function rowOf(photo) {
  const { answer, origin } = photo;
  const best = answer?.reason === "unfamiliar" ? undefined : answer?.likeliest[0];
  return {
    path: pathOf(photo),
    label: photo.label,
    plot: photo.plot,
    time: origin?.time,
    latitude: origin?.latitude,
    longitude: origin?.longitude,
    answer: best?.name,
    confidence: best && Number(best.probability.toFixed(6)),
    reason: answer?.reason,
    original_name: photo.name,
  };
}

/**
 * Plots get no folders, which would be read as classes. The id keeps apart the photos of several
 * phones, and a camera's many `image.jpg`.
 * @param {Photo} photo
 */
function pathOf({ plot, name, id }) {
  const suffix = name.match(SUFFIX)?.[0] ?? ".jpg";
  return `${plainName(plot)}_${plainName(name.replace(SUFFIX, ""))}_${id}${suffix}`;
}

/** What any file system allows. @param {string} text */
function plainName(text) {
  const words = text.normalize().match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*/gu) ?? ["photos"];
  return [...words.join("-")].slice(0, 28).join("");
}

/** @param {string | number | null | undefined} value */
function asCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
