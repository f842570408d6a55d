/** Builds elements. Text is only ever appended as text, so no name can become markup. */

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** One of the symbols in index.html. @param {string} name */
export function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(space, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** @param {import("../words.js").Verdict} verdict @param {"span" | "h2"} tag */
export function verdictTitle({ kind, title }, tag) {
  return make(tag, "title", kind === "diagnosis" ? "" : icon(kind), title);
}

/** @param {number} share @param {[low: number, high: number]} [range] */
export function bar(share, range) {
  const fill = make("span", "fill");
  fill.style.width = `${100 * share}%`;
  if (!range) return make("div", "bar", fill);
  const whiskers = make("span", "range");
  whiskers.style.left = `${100 * range[0]}%`;
  whiskers.style.right = `${100 * (1 - range[1])}%`;
  return make("div", "bar", fill, whiskers);
}
