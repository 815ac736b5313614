"use strict";
// Elements are built from text nodes and never from markup, so users' text stays text.

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Spells out control characters and direction overrides, which could disguise a name.
 * @param {string} text @returns {string}
 */
function printable(text) {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    (letter) => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === null || child === undefined || child === false) return [];
  return [child instanceof Node ? child : printable(String(child))];
}

/**
 * A function among the attributes is a listener, and a name that starts with `--` a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes Or only the class.
 * @param {Child[]} children @returns {HTMLElementTagNameMap[Tag]}
 */
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value === null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
}

/** Lets a long label wrap between its parts. @param {string} label @returns {Child} */
function breakable(label) {
  return label.split(/(?<=[/_,])/).map((part, i) => [i > 0 && h("wbr"), part]);
}

/** What tells a control from its neighbours across redraws. @param {Element} element */
function keyOf(element) {
  return element.getAttribute("href") ?? element.closest("[data-key]")?.getAttribute("data-key");
}

/**
 * Replaces live content only if it differs, and keeps the reader's folds and focus.
 * @param {HTMLElement} parent @param {Child[]} children
 */
function refill(parent, ...children) {
  const fresh = /** @type {HTMLElement} */ (parent.cloneNode());
  fill(fresh, children);
  const folds = new Map([...parent.querySelectorAll("details")].map((d) => [keyOf(d), d.open]));
  for (const fold of fresh.querySelectorAll("details")) {
    fold.open = folds.get(keyOf(fold)) ?? fold.open;
  }
  if (fresh.isEqualNode(parent)) return;
  /** @param {string | null | undefined} key @returns {HTMLElement[]} */
  const controls = (key) =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, summary, button")])
      .filter((control) => keyOf(control) === key);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const focusedKey = keyOf(focused);
  const position = controls(focusedKey).indexOf(focused);
  parent.replaceChildren(...fresh.childNodes);
  controls(focusedKey)[position]?.focus({ preventScroll: true });
}

/** The address of a page. Empty values are left out. @param {string} path @param {Params} params */
function link(path, params = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if (value !== "") query.append(name, value);
  }
  return `#/${path}${String(query) ? "?" : ""}${query}`;
}

/** @param {URLSearchParams} query @returns {Params} */
function paramsOf(query) {
  return Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
}

/**
 * Sets one field of the present address, without leaving the page.
 * @param {Visit} visit @param {string} name @param {string[]} values
 */
function remember({ path, query }, name, values) {
  query.delete(name);
  for (const value of values) query.append(name, value);
  history.replaceState(null, "", `#/${path.join("/")}${String(query) ? "?" : ""}${query}`);
}

/**
 * Keeps the order of first appearance.
 * @template T @param {T[]} items @param {(item: T) => string[]} key @returns {T[][]}
 */
function groupBy(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const name = JSON.stringify(key(item));
    (groups.get(name) ?? groups.set(name, []).get(name))?.push(item);
  }
  return [...groups.values()];
}

/** Sorted, each once, and without "". @param {string[]} texts @returns {string[]} */
function distinct(texts) {
  return [...new Set(texts)].filter(Boolean).sort();
}
