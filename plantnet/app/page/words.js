/** How answers and figures are put to the reader. */

/** @import { Photo } from "./types.js" */

/**
 * @typedef {object} Verdict
 * @property {"diagnosis" | "labelled" | "doubtful" | "unfamiliar" | "waiting"} kind
 * @property {string} title
 * @property {string} note
 * @property {string} [advice]
 */

/** @param {Photo} photo @returns {Verdict} */
export function verdictOf({ answer, label }) {
  if (label) {
    const said = answer && !answer.reason ? answer.likeliest[0].name : null;
    const note = said === label ? "Confirmed by you" : said ? "Corrected by you" : "Named by you";
    return { kind: "labelled", title: label, note };
  }
  if (!answer) return { kind: "waiting", title: "Waiting", note: "No answer yet" };
  const [first, second] = answer.likeliest;
  if (answer.reason === "unfamiliar") {
    return {
      kind: "unfamiliar",
      title: "Not recognised",
      note: "No diagnosis",
      advice:
        "This is unlike the photos that the model learned from. Check that it is the right " +
        "plant, and take it again with one leaf filling the picture. If that does not help, " +
        "show the plant to an expert.",
    };
  }
  if (answer.reason === "doubtful") {
    return {
      kind: "doubtful",
      title: "Not sure",
      note: `Perhaps ${first.name} or ${second.name}`,
      advice:
        "Take it again, closer and in even light, or try another leaf of the same plant. " +
        "If it stays unsure, ask an expert.",
    };
  }
  return { kind: "diagnosis", title: first.name, note: `${chance(first.probability)} sure` };
}

/** A model is never certain, whatever its arithmetic rounds to. @param {number} probability */
export function chance(probability) {
  return percent(Math.min(Math.max(probability, 0.001), 0.99));
}

/** Only all is 100%, and only none is 0%. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  const rounded = Math.round(100 * share);
  return `${share < 1 ? Math.min(rounded, 99) : rounded}%`;
}

/** @param {number} count */
export function photoCount(count) {
  return count === 1 ? "1 photo" : `${count} photos`;
}

/** @param {unknown} error */
export function causeOf(error) {
  return error instanceof Error ? error.message : String(error);
}
