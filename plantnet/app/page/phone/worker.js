/** Answers one photo at a time with onnxruntime-web, off the page's thread. */

import * as ort from "../vendor/onnxruntime.js";
import { causeOf } from "../words.js";
import { decode } from "./decode.js";
import { modelInput, previewOf } from "./resize.js";
import { readTags } from "./tags.js";

/** @import { About, Answer, Reading } from "../types.js" */

const UNREADABLE = "not a photo that this browser can read; use JPEG, PNG or HEIC";

// Threads would need cross-origin isolation, and hang or run out of memory on iPhones.
ort.env.wasm.numThreads = 1;
ort.env.wasm.wasmPaths = { wasm: new URL("../vendor/onnxruntime.wasm", import.meta.url).href };
const loading = loadModel(self.name);
loading.catch(() => null); // a failure is told with the first photo, if there is one

onmessage = async ({ data }) => {
  try {
    postMessage(await read(data.file, data.about));
  } catch (error) {
    postMessage({ fault: causeOf(error) });
  }
};

/** A newer export's answers must not get the class names of the page's. @param {string} id */
async function loadModel(id) {
  const session = await ort.InferenceSession.create(new URL(`../model.onnx?${id}`, import.meta.url).href);
  const latest = await fetch("../about.json", { cache: "no-cache" });
  if ((await latest.json()).id !== id) throw new Error("it has been replaced; reload this page");
  return session;
}

/** @param {Blob} file @param {About} about @returns {Promise<Reading>} */
async function read(file, about) {
  const content = await file.arrayBuffer().catch(() => new ArrayBuffer(0));
  const tags = readTags(content);
  const bitmap = await decode(content, tags);
  if (!bitmap) return { error: UNREADABLE };
  try {
    const answer = await judge(modelInput(bitmap, tags, about), about.size);
    return { answer, origin: tags.origin, preview: await previewOf(bitmap, about.previewSide) };
  } finally {
    bitmap.close();
  }
}

/** @param {Uint8Array} pixels @param {number} size @returns {Promise<Answer>} */
async function judge(pixels, size) {
  const session = await loading;
  const outputs = await session.run({
    pixels: new ort.Tensor("uint8", pixels, [1, size, size, 3]),
    explain: new ort.Tensor("bool", [true], []),
  });
  const values = (/** @type {string} */ name) => [.../** @type {Float32Array} */ (outputs[name].data)];

  const probabilities = values("probabilities");
  const [novelty] = values("novelty");
  const [uncertain] = values("uncertain");
  const reason = novelty > 1 ? "unfamiliar" : uncertain ? "doubtful" : null;

  const [, , height, width] = outputs.heat.dims;
  const best = probabilities.indexOf(Math.max(...probabilities));
  const map = values("heat").slice(best * height * width);
  const heat = Array.from({ length: height }, (_, row) => map.slice(row * width, (row + 1) * width));
  return { probabilities, reason, novelty, heat };
}
