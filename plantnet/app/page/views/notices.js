/** Messages at the top of the page, each under a key by which it is replaced or removed. */

import { byId, make } from "./dom.js";

/**
 * @typedef {object} Notice
 * @property {"warning" | "danger"} [tone]
 * @property {string} title
 * @property {string[]} [lines]
 * @property {{name: string, run: () => void}} [action]
 */

/** @type {Map<string, {element: HTMLElement, content: string}>} */
const shown = new Map();

/** @param {string} key @param {Notice | null} notice */
export function showNotice(key, notice) {
  const old = shown.get(key);
  const content = JSON.stringify(notice);
  if (old?.content === content) return; // a screen reader would say it again
  old?.element.remove();
  shown.delete(key);
  if (!notice) return;

  const { tone = "", title, lines = [], action } = notice;
  const paragraphs = lines.map((line) => make("p", "", line));
  const element = make("div", `notice ${tone}`, make("strong", "", title), ...paragraphs);
  if (action) element.appendChild(make("button", "", action.name)).onclick = action.run;
  byId("notices").append(element);
  shown.set(key, { element, content });
  if (tone && !old) element.scrollIntoView({ block: "nearest" });
}
