/** The plot's result: each class's share, and the photos that it leaves out. */

import { summarise } from "../summary.js";
import { percent, photoCount } from "../words.js";
import { bar, byId, icon, make } from "./dom.js";

/** @import { Share } from "../summary.js" */
/** @import { About, Photo } from "../types.js" */

const UNSEEN_NAMED = 6;
const TOO_UNCERTAIN = "Too many are uncertain to sum up this plot. Check them, or take more.";

/** @param {Photo[]} photos @param {About} about */
export function showShares(photos, about) {
  const { counted, shares, doubtful, unfamiliar, anotherSetting } = summarise(photos, about);
  const total = counted + doubtful + unfamiliar;
  byId("summary").hidden = total === 0;
  byId("summary-title").textContent = `Result from ${photoCount(total)}`;
  byId("setting").hidden = !anotherSetting;

  const seen = shares.filter(({ count }) => count > 0);
  const unseen = shares.filter(({ count }) => count === 0);
  byId("shares").replaceChildren(...seen.map((share) => shareRow(share, counted)), unseenRow(unseen));
  if (!shares.length) byId("shares").append(make("li", "", TOO_UNCERTAIN));
  byId("shares").hidden = byId("shares-note").hidden = !shares.length;
  byId("uncounted").replaceChildren(
    uncounted("doubtful", doubtful, "not sure"),
    uncounted("unfamiliar", unfamiliar, "not recognised"),
  );
}

/** @param {Share} share @param {number} counted */
function shareRow({ name, count, low, high }, counted) {
  const detail = `${count} of ${counted} · likely ${percent(low)} to ${percent(high)}`;
  return make(
    "li",
    "share",
    make("strong", "", name),
    make("strong", "", percent(count / counted)),
    bar(count / counted, [low, high]),
    make("span", "small", detail),
  );
}

/** @param {Share[]} unseen */
function unseenRow(unseen) {
  if (!unseen.length) return "";
  const few = unseen.length <= UNSEEN_NAMED;
  const names = few ? unseen.map(({ name }) => name).join(", ") : `the other ${unseen.length}`;
  const limit = `${unseen.length > 1 ? "each " : ""}likely under ${percent(unseen[0].high)}`;
  return make("li", "", make("strong", "", "Not seen: "), `${names} (${limit})`);
}

/** @param {string} kind @param {number} count @param {string} words */
function uncounted(kind, count, words) {
  return count ? make("li", kind, icon(kind), `${count} ${words}, and not counted`) : "";
}
