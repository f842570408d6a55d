/** Progress, and whatever stands between a photo and its saved answer. */

import { photoCount } from "../words.js";
import { byId } from "./dom.js";
import { showNotice } from "./notices.js";

/** @import { Queue } from "../queue.js" */
/** @import { Notebook } from "../saving/notebook.js" */
/** @import { Notice } from "./notices.js" */

const REJECTED_LISTED = 5;

/** @param {Notebook} notebook @param {Queue} queue */
export function showStatus(notebook, queue) {
  const total = queue.batch.length;
  byId("progress").hidden = total === 0;
  byId("progress-text").textContent = `Looking at photo ${queue.finished + 1} of ${total}…`;
  Object.assign(byId("progress-bar"), { max: total, value: queue.finished });

  showNotice("storage", unsaved(notebook));
  showNotice("rejected", rejected(queue));
  showNotice("waiting", total ? null : waiting(notebook, queue));
}

/** For a screen reader. @param {number} answered */
export function announce(answered) {
  byId("spoken").replaceChildren(`${photoCount(answered)} answered.`);
}

/** @param {Notebook} notebook @returns {Notice | null} */
function unsaved(notebook) {
  if (!notebook.refused.size) return null;
  return {
    tone: "danger",
    title: `Storage is full or blocked: ${photoCount(notebook.refused.size)} not saved.`,
    lines: ["Download your plots before you close this page. Then delete old ones to make room."],
    action: { name: "Try saving again", run: () => notebook.saveRefused() },
  };
}

/** @param {Queue} queue @returns {Notice | null} */
function rejected(queue) {
  const count = queue.rejected.length;
  if (!count) return null;
  const lines = queue.rejected.slice(0, REJECTED_LISTED);
  if (count > REJECTED_LISTED) lines.push(`And ${count - REJECTED_LISTED} more.`);
  const run = () => {
    queue.rejected = [];
    showNotice("rejected", null);
  };
  const title = `${count === 1 ? "1 file" : `${count} files`} could not be used.`;
  return { tone: "warning", title, lines, action: { name: "OK", run } };
}

/**
 * They are not resumed unasked: a photo that crashed the browser would do so at every start.
 * @param {Notebook} notebook @param {Queue} queue @returns {Notice | null}
 */
function waiting(notebook, queue) {
  const unanswered = () => notebook.photos().filter((photo) => !photo.answer);
  const count = unanswered().length;
  if (!count) return null;
  return {
    tone: "warning",
    title: `${photoCount(count)} waiting for an answer.`,
    lines: queue.trouble ? [queue.trouble] : [],
    action: { name: "Answer now", run: () => queue.answer(unanswered().map(({ id }) => id)) },
  };
}
