/** What a plot's photos say together, by the rule of plantnet/inference/summary.py. */

/** @import { About, Photo } from "./types.js" */
/** @typedef {{name: string, count: number, low: number, high: number}} Share */
/** @typedef {{reference: number[], minPhotos: number, homeRank: number, standardErrors: number}} Setting */

const Z = 1.96;

/** A person's label counts in place of the model's answer. @param {Photo[]} photos @param {About} about */
export function summarise(photos, about) {
  const counts = new Map(about.classes.map((name) => [name, 0]));
  const uncertain = { doubtful: 0, unfamiliar: 0 };
  const novelty = [];
  let counted = 0;
  for (const { answer, label } of photos) {
    if (answer?.model === about.id) novelty.push(answer.novelty);
    const name = label || (answer && !answer.reason ? answer.likeliest[0].name : "");
    if (name) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      counted++;
    } else if (answer?.reason) {
      uncertain[answer.reason]++;
    }
  }
  const enough = counted > 0 && counted >= uncertain.doubtful + uncertain.unfamiliar;
  const ordered = enough ? [...counts].sort((a, b) => b[1] - a[1]) : [];
  /** @type {Share[]} */
  const shares = ordered.map(([name, count]) => ({
    name,
    count,
    low: lowerLimit(count, counted),
    high: 1 - lowerLimit(counted - count, counted),
  }));
  return { counted, shares, ...uncertain, anotherSetting: anotherSetting(novelty, about.setting) };
}

/** Of Wilson's 95% interval, with continuity correction. @param {number} count @param {number} total */
function lowerLimit(count, total) {
  if (count === 0) return 0;
  const corrected = count - 0.5;
  const spread = Z * Math.sqrt(corrected * (1 - corrected / total) + Z ** 2 / 4);
  return (corrected + Z ** 2 / 2 - spread) / (total + Z ** 2);
}

/** As in plantnet/inference/setting.py. @param {number[]} novelty @param {Setting} setting */
function anotherSetting(novelty, { reference, minPhotos, homeRank, standardErrors }) {
  if (Math.min(novelty.length, reference.length) < minPhotos) return null;
  const ranks = novelty.map((value) => reference.filter((other) => value > other).length / reference.length);
  const meanRank = ranks.reduce((sum, rank) => sum + rank) / ranks.length;
  const standardError = Math.sqrt((1 / novelty.length + 1 / reference.length) / 12);
  return meanRank > homeRank + standardErrors * standardError;
}
