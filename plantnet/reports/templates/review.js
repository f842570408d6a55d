// The review page. Every choice is saved in the browser at once, and applied to the table on download.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {Element} parent @param {string} selector */
const inside = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/**
 * @typedef {object} Review
 * @property {string} key
 * @property {string[]} columns
 * @property {string[][]} rows
 * @property {string[]} classes
 * @property {[string, string][]} pictures
 */

/** @type {Review} */
const review = JSON.parse(byId("review").textContent ?? "");
const PATH = review.columns.indexOf("path");
const LABEL = review.columns.indexOf("label");
const DROPPED = "";

const pictures = new Map(review.pictures);
const given = new Map(review.rows.map((row) => [row[PATH], row[LABEL]]));
const cards = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".card")]);
const viewer = /** @type {HTMLDialogElement} */ (byId("viewer"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
let chosen = load();
let position = 0;

/** @returns {Map<string, string>} the label that the user gave each path */
function load() {
  try {
    return new Map(JSON.parse(localStorage.getItem(review.key) ?? "[]"));
  } catch {
    byId("unsaved").hidden = false;
    return new Map();
  }
}

function save() {
  try {
    localStorage.setItem(review.key, JSON.stringify([...chosen]));
  } catch {
    byId("unsaved").hidden = false;
  }
  drawCards();
}

/** @param {HTMLElement} card */
const pathOf = (card) => card.dataset.path ?? "";
/** @param {HTMLElement} card */
const labelOf = (card) => chosen.get(pathOf(card)) ?? given.get(pathOf(card)) ?? "";
/** @param {HTMLElement} card */
const isOpen = (card) => !chosen.has(pathOf(card));

/** @param {HTMLElement} card */
function stateOf(card) {
  const label = labelOf(card);
  const before = given.get(pathOf(card));
  if (isOpen(card)) return label || "No label yet";
  if (label === DROPPED) return "Dropped";
  return before && before !== label ? `✓ ${label} (was ${before})` : `✓ ${label}`;
}

function drawCards() {
  for (const card of cards) {
    card.classList.toggle("settled", !isOpen(card));
    card.classList.toggle("dropped", chosen.get(pathOf(card)) === DROPPED);
    inside(card, ".state").textContent = stateOf(card);
    card.querySelector("[data-action=spread]")?.toggleAttribute("disabled", !labelOf(card));
  }
  byId("progress").textContent = `${chosen.size} of ${pictures.size} photos done`;
}

/** The classes that match the search, and last the search itself, if it would be a new class. */
function matchingClasses() {
  const typed = search.value.trim();
  const known = [...new Set([...review.classes, ...chosen.values()])].filter(Boolean);
  const matches = known.filter((name) => name.toLowerCase().includes(typed.toLowerCase()));
  const exact = matches.find((name) => name.toLowerCase() === typed.toLowerCase());
  const added = typed && !exact ? typed : "";
  return { names: added ? [...matches, added] : matches, exact, added };
}

function drawChoices() {
  const card = cards[position];
  const { names, exact, added } = matchingClasses();
  const searching = search.value.trim() !== "";
  const offered = searching ? (exact ?? names[0]) : labelOf(card) || card.dataset.guess;
  const buttons = names.map((name, index) => {
    const button = document.createElement("button");
    if (index < 9 && !searching) {
      button.append(Object.assign(document.createElement("kbd"), { textContent: index + 1 }));
    }
    button.append(name === added ? `Add the class “${name}”` : name);
    button.classList.toggle("offered", name === offered);
    button.setAttribute("aria-pressed", String(name === labelOf(card)));
    button.addEventListener("click", () => choose(name));
    return button;
  });
  byId("choices").replaceChildren(...buttons);
}

/** @param {number} index */
function show(index) {
  position = Math.min(Math.max(index, 0), cards.length - 1);
  const card = cards[position];
  const note = inside(card, ".remark").textContent;
  const lines = [`${position + 1} of ${cards.length}: ${pathOf(card)}`, note, stateOf(card)];
  byId("caption").textContent = lines.filter(Boolean).join("\n");
  byId("large").setAttribute("src", pictures.get(pathOf(card)) ?? "");
  byId("large").classList.remove("zoomed");
  byId("undo").toggleAttribute("disabled", isOpen(card));
  search.value = "";
  drawChoices();
  if (!viewer.open) viewer.showModal();
  byId("panel").focus();
}

/** @param {string} label */
function choose(label) {
  chosen.set(pathOf(cards[position]), label);
  save();
  if (position + 1 < cards.length) show(position + 1);
  else viewer.close();
}

/** @param {HTMLElement} card @param {string | undefined} action */
function act(card, action) {
  if (action === "open") return show(cards.indexOf(card));
  if (action === "keep") chosen.set(pathOf(card), given.get(pathOf(card)) ?? "");
  if (action === "drop") chosen.set(pathOf(card), DROPPED);
  if (action === "spread") {
    const label = labelOf(card);
    const set = cards.filter((other) => other.parentElement === card.parentElement);
    const kept = set.filter((other) => chosen.get(pathOf(other)) !== DROPPED);
    for (const other of kept) chosen.set(pathOf(other), label);
  }
  save();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const onButton = event.target instanceof HTMLButtonElement;
  if (event.key === "Enter" && !onButton) inside(viewer, ".offered")?.click();
  else if (event.target === search) return;
  else if (event.key === "ArrowLeft") show(position - 1);
  else if (event.key === "ArrowRight") show(position + 1);
  else if (event.key === "Delete") choose(DROPPED);
  else if (/^[1-9]$/.test(event.key)) inside(viewer, `#choices > :nth-child(${event.key})`)?.click();
  else if (/^[\p{L}/]$/u.test(event.key)) {
    search.focus();
    if (event.key !== "/") return; // the letter then lands in the field
  } else return;
  event.preventDefault();
}

/** A cell as plantnet's own tables hold it, so that a spreadsheet takes no name for a formula.
 * @param {string} text */
function csvCell(text) {
  const safe = /^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

function download() {
  const rows = review.rows.map((row) =>
    row.map((cell, column) => (column === LABEL ? (chosen.get(row[PATH]) ?? cell) : cell)),
  );
  const lines = [review.columns, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`);
  const link = document.createElement("a");
  // Without the byte-order mark, Excel garbles accents.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
}

/** @param {MouseEvent} event */
function zoom(event) {
  const [large, stage] = [byId("large"), byId("stage")];
  const across = event.offsetX / large.clientWidth;
  const down = event.offsetY / large.clientHeight;
  large.classList.toggle("zoomed");
  stage.scrollLeft = across * large.clientWidth - stage.clientWidth / 2;
  stage.scrollTop = down * large.clientHeight - stage.clientHeight / 2;
}

for (const card of cards) {
  inside(card, "img").setAttribute("src", pictures.get(pathOf(card)) ?? "");
  inside(card, "[data-action=keep]").hidden = !given.get(pathOf(card));
  for (const button of card.querySelectorAll("button")) {
    button.addEventListener("click", () => act(card, button.dataset.action));
  }
}
byId("start").addEventListener("click", () => show(cards.findIndex(isOpen)));
byId("download").addEventListener("click", download);
byId("previous").addEventListener("click", () => show(position - 1));
byId("next").addEventListener("click", () => show(position + 1));
byId("drop").addEventListener("click", () => choose(DROPPED));
byId("undo").addEventListener("click", () => {
  chosen.delete(pathOf(cards[position]));
  save();
  show(position);
});
byId("close").addEventListener("click", () => viewer.close());
byId("large").addEventListener("click", zoom);
search.addEventListener("input", drawChoices);
viewer.addEventListener("keydown", onKey);
// The same page in another tab: take its work over, rather than overwrite it.
window.addEventListener("storage", () => {
  chosen = load();
  drawCards();
});
drawCards();
