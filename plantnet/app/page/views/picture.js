/** A photo, bare or under its heat map. */

import { make } from "./dom.js";

/** @import { About, Photo } from "../types.js" */
/** @import { Notebook } from "../saving/notebook.js" */

const HEAT_SIDE = 64;

/**
 * The photo, then its heat map. An unfamiliar photo has no answer for a map to explain.
 * @param {Photo} photo @param {Notebook} notebook @param {About} about
 */
export function picturesOf({ id, answer }, notebook, about) {
  if (!answer) return [];
  const pictures = [picture(id, notebook, "The photo")];
  if (answer.reason !== "unfamiliar" && answer.heat.length > 1) {
    const heated = picture(id, notebook, "The photo under its heat map");
    const image = /** @type {HTMLImageElement} */ (heated.firstChild);
    image.addEventListener("load", () => {
      const aspect = image.naturalWidth / image.naturalHeight;
      heated.append(heatCanvas(answer.heat, about.heatColours, aspect));
    });
    pictures.push(heated);
  }
  return pictures;
}

/** @param {string} id @param {Notebook} notebook @param {string} description */
function picture(id, notebook, description) {
  const image = make("img", "");
  image.alt = description;
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  notebook.file(id, "preview").then((preview) => {
    if (preview) image.src = URL.createObjectURL(preview);
  });
  return make("span", "picture", image);
}

/**
 * As plantnet/inference/explain.py: stretched bilinearly, and coloured from least to most.
 * @param {number[][]} heat @param {number[][]} colours @param {number} aspect
 */
function heatCanvas(heat, colours, aspect) {
  const width = Math.ceil(HEAT_SIDE * Math.min(aspect, 1));
  const height = Math.ceil(HEAT_SIDE / Math.max(aspect, 1));
  const least = Math.min(...heat.flat());
  const span = Math.max(...heat.flat()) - least || 1;
  const overlay = new ImageData(width, height);
  for (let y = 0; y < height; y++) {
    const row = between(heat, ((y + 0.5) / height) * heat.length - 0.5);
    const cells = row.map((value) => [value]);
    for (let x = 0; x < width; x++) {
      const [value] = between(cells, ((x + 0.5) / width) * cells.length - 0.5);
      const colour = between(colours, ((value - least) / span) * (colours.length - 1));
      overlay.data.set(colour, 4 * (y * width + x));
    }
  }
  const canvas = Object.assign(make("canvas", ""), { width, height });
  canvas.getContext("2d")?.putImageData(overlay, 0, 0);
  return canvas;
}

/** The blend of the two rows on either side of a position. @param {number[][]} rows @param {number} position */
function between(rows, position) {
  const inside = Math.min(Math.max(position, 0), rows.length - 1);
  const before = rows[Math.floor(inside)];
  const after = rows[Math.ceil(inside)];
  return before.map((value, i) => value + (inside % 1) * (after[i] - value));
}
