/** A file as an upright bitmap, by its content: Chromium gives a HEIC file no type. */

/** @import { Tags } from "./tags.js" */

/** @type {ReturnType<typeof import("../vendor/libheif.js").default> | undefined} */
let libheif;

/** Null if it is no photo. @param {ArrayBuffer} content @param {Tags} tags */
export async function decode(content, tags) {
  // Browsers also apply a PNG's gamma, which Pillow, and so the training, ignored.
  const colorSpaceConversion = tags.isPlainPng ? "none" : "default";
  const bitmap = await createImageBitmap(new Blob([content]), { colorSpaceConversion }).catch(() => null);
  return bitmap ?? (tags.isHeic ? decodeHeic(content, tags) : null);
}

/** @param {ArrayBuffer} content @param {Tags} tags */
async function decodeHeic(content, { isDisplayP3 }) {
  const { default: load } = await import("../vendor/libheif.js");
  libheif ??= await load();
  const decoder = new libheif.HeifDecoder();
  const images = decoder.decode(new Uint8Array(content));
  try {
    const image = images.find((candidate) => candidate.is_primary()) ?? images[0];
    if (!image) return null;
    // libheif leaves colours as they are stored, which on iPhones is Display P3.
    const colorSpace = isDisplayP3 ? "display-p3" : "srgb";
    const pixels = new ImageData(image.get_width(), image.get_height(), { colorSpace });
    const decoded = await new Promise((resolve) => image.display(pixels, resolve));
    return decoded ? await createImageBitmap(pixels) : null;
  } finally {
    for (const image of images) image.free();
    libheif.heif_context_free(decoder.decoder);
  }
}
