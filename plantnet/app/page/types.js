/**
 * What the page knows of its model: `about.json`, from plantnet/app/about.py.
 * @typedef {object} About
 * @property {string} id changes with the weights
 * @property {boolean} onPhone whether the browser runs the model, or else the server
 * @property {string} subject
 * @property {string[]} classes
 * @property {string} score
 * @property {string[]} cautions
 * @property {number} size of the model's input
 * @property {number} jpegDraft
 * @property {number} previewSide
 * @property {number} maxMegabytes
 * @property {number[][]} heatColours RGBA, from the least heat to the most
 * @property {import("./summary.js").Setting} setting
 */

/**
 * @typedef {object} Answer
 * @property {number[]} probabilities in the order of the classes
 * @property {"doubtful" | "unfamiliar" | null} reason
 * @property {number} novelty
 * @property {number[][]} heat rows of the likeliest class's map
 */

/**
 * When and where a photo was taken.
 * @typedef {object} Origin
 * @property {string | null} time
 * @property {number | null} latitude
 * @property {number | null} longitude
 */

/**
 * An answer as it is kept. It names its classes, as the next model may have others.
 * @typedef {Omit<Answer, "probabilities"> & {model: string, likeliest: Chance[]}} SavedAnswer
 * @typedef {{name: string, probability: number}} Chance
 */

/**
 * @typedef {object} Photo
 * @property {string} id
 * @property {string} plot
 * @property {string} name of its file
 * @property {number} added in milliseconds
 * @property {boolean} onlyCopy taken with the page's camera button, and so in no gallery
 * @property {SavedAnswer | null} answer null while it waits for one
 * @property {Origin | null} origin
 * @property {string} label what a person said it is, and never the model; or empty
 */

/**
 * What an engine makes of a file. It throws if the fault is not the file's.
 * @typedef {{answer: Answer, origin: Origin, preview: Blob} | {error: string}} Reading
 * @typedef {(file: Blob) => Promise<Reading>} Engine
 */

export {};
