/**
 * A photo as the model's input, by the arithmetic of plantnet/photos/decode.py. A canvas's own
 * scaling differs between browsers, and from Pillow's by enough to change answers.
 */

/** @import { About } from "../types.js" */
/** @import { Tags } from "./tags.js" */

/**
 * One side of a photo in blocks of `factor` pixels. The first block lacks `offset` of them, and
 * the picture is taken to end after `extent` blocks.
 * @typedef {{blocks: number, offset: number, extent: number}} Axis
 */

const STRIP_ROWS = 128;
// Averaging blocks first does not change the result while this many are left for each pixel.
const SPARE_DETAIL = 4;
// EXIF orientations under which a JPEG's first blocks end up at the right, or at the bottom.
const STARTS_RIGHT = [2, 3, 6, 7];
const STARTS_BELOW = [3, 4, 7, 8];

/** size x size x 3 bytes. @param {ImageBitmap} bitmap upright @param {Tags} tags @param {About} about */
export function modelInput(bitmap, { isJpeg, orientation }, { size, jpegDraft }) {
  const shorter = Math.min(bitmap.width, bitmap.height);
  // Decoding a JPEG at a half, a quarter or an eighth, as Pillow does, averages its blocks.
  const draft = [8, 4, 2].find((scale) => shorter >= scale * jpegDraft) ?? 1;
  const factor = isJpeg ? draft : Math.max(1, Math.floor(shorter / (SPARE_DETAIL * size)));

  /** @param {number} pixels @param {number[]} reversing @returns {Axis} */
  function axis(pixels, reversing) {
    const blocks = Math.ceil(pixels / factor);
    if (!isJpeg) return { blocks, offset: 0, extent: pixels / factor };
    const offset = reversing.includes(orientation) ? blocks * factor - pixels : 0;
    return { blocks, offset, extent: blocks };
  }

  const across = axis(bitmap.width, STARTS_RIGHT);
  const down = axis(bitmap.height, STARTS_BELOW);
  const averaged = averageBlocks(bitmap, factor, across, down);
  const narrowed = resizeRowsAndTranspose(averaged, across, size);
  const square = resizeRowsAndTranspose(narrowed, down, size);
  return new Uint8Array(square.buffer);
}

/** A JPEG for the screen. @param {ImageBitmap} bitmap @param {number} side */
export function previewOf(bitmap, side) {
  const scale = Math.min(1, side / Math.max(bitmap.width, bitmap.height));
  const context = contextOf(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const { width, height } = context.canvas;
  context.imageSmoothingQuality = "medium";
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0, width, height);
  return context.canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

/** Its fill is white, which is what transparent pixels show. @param {number} width @param {number} height */
function contextOf(width, height) {
  const options = { alpha: false, willReadFrequently: true };
  const context = new OffscreenCanvas(width, height).getContext("2d", options);
  if (!context) throw new Error("out of memory");
  context.fillStyle = "white";
  return context;
}

/**
 * Reads a strip at a time, as phones limit a canvas to fewer pixels than their cameras have.
 * @param {ImageBitmap} bitmap @param {number} factor @param {Axis} across @param {Axis} down
 */
function averageBlocks(bitmap, factor, across, down) {
  const { width, height } = bitmap;
  const context = contextOf(width, STRIP_ROWS);
  context.imageSmoothingEnabled = false; // nothing is scaled, and it would double the time
  const blockAt = Int32Array.from({ length: width }, (_, x) => 4 * Math.floor((x + across.offset) / factor));
  const sums = new Uint32Array(4 * across.blocks); // red, green, blue and a count
  const averaged = new Uint8ClampedArray(3 * across.blocks * down.blocks);
  let filled = 0;
  for (let top = 0; top < height; top += STRIP_ROWS) {
    context.fillRect(0, 0, width, STRIP_ROWS);
    context.drawImage(bitmap, 0, -top);
    const strip = context.getImageData(0, 0, width, STRIP_ROWS).data;
    for (let y = top; y < Math.min(top + STRIP_ROWS, height); y++) {
      addRow(strip.subarray(4 * width * (y - top)), blockAt, sums);
      if ((y + down.offset + 1) % factor !== 0 && y + 1 < height) continue;
      for (let block = 0; block < sums.length; block += 4) {
        for (let colour = 0; colour < 3; colour++) averaged[filled++] = sums[block + colour] / sums[block + 3];
      }
      sums.fill(0);
    }
  }
  return averaged;
}

/** @param {Uint8ClampedArray} rgba @param {Int32Array} blockAt @param {Uint32Array} sums */
function addRow(rgba, blockAt, sums) {
  for (let x = 0; x < blockAt.length; x++) {
    const block = blockAt[x];
    sums[block] += rgba[4 * x];
    sums[block + 1] += rgba[4 * x + 1];
    sums[block + 2] += rgba[4 * x + 2];
    sums[block + 3] += 1;
  }
}

/** Done twice, it resizes both ways. @param {Uint8ClampedArray} rgb @param {Axis} axis @param {number} size */
function resizeRowsAndTranspose(rgb, axis, size) {
  const rows = rgb.length / (3 * axis.blocks);
  const resized = new Uint8ClampedArray(3 * size * rows);
  for (let column = 0; column < size; column++) {
    const { first, weights } = filterAt(column, axis, size);
    for (let row = 0; row < rows; row++) {
      const start = 3 * (row * axis.blocks + first);
      for (let colour = 0; colour < 3; colour++) {
        let sum = 0;
        for (let i = 0; i < weights.length; i++) sum += weights[i] * rgb[start + 3 * i + colour];
        resized[3 * (column * rows + row) + colour] = sum;
      }
    }
  }
  return resized;
}

/** The blocks that make one pixel, and their weights. @param {number} pixel @param {Axis} axis @param {number} size */
function filterAt(pixel, { blocks, extent }, size) {
  const centre = ((pixel + 0.5) * extent) / size;
  const stretch = Math.max(extent / size, 1);
  const first = Math.max(Math.round(centre - 2 * stretch), 0);
  const end = Math.min(Math.round(centre + 2 * stretch), blocks);
  const weights = Float64Array.from({ length: end - first }, (_, i) => cubic((first + i + 0.5 - centre) / stretch));
  const total = weights.reduce((sum, weight) => sum + weight);
  return { first, weights: weights.map((weight) => weight / total) };
}

/** Keys's kernel with a = -0.5. @param {number} distance */
function cubic(distance) {
  const x = Math.abs(distance);
  if (x < 1) return 1.5 * x ** 3 - 2.5 * x ** 2 + 1;
  return x < 2 ? -0.5 * x ** 3 + 2.5 * x ** 2 - 4 * x + 2 : 0;
}
