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
 * Makes an element. A function among the attributes is a listener, and a name that starts with `--`
 * a CSS variable.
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

/** Whether the reader has selected text in `element`. @param {Element} element */
function hasSelection(element) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
}

/** Lets a long label wrap between its parts. @param {string} label @returns {Child} */
function breakable(label) {
  return label.split(/(?<=[/_,])/).map((part, i) => [i > 0 && h("wbr"), part]);
}

/**
 * Renders one of the lab's messages. Text between backticks becomes code, except inside double
 * quotes, which hold users' own text.
 * @param {string | null} text @returns {Child}
 */
function prose(text) {
  return text && text.split(/("[^"\n]*"|`[^`\n]+`)/)
    .map((part, i) => i % 2 && part.startsWith("`") ? h("code", "", part.slice(1, -1)) : part);
}

/** A message as a whole sentence. A name at its start keeps its case. @param {unknown} message */
function sentence(message) {
  const text = (message instanceof Error ? message.message : String(message)).trim();
  return prose(text.replace(/^(?!samerig )[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase())
    .replace(/(?<![.?!])$/, "."));
}

/**
 * Groups `items` by `key`, in the order of first appearance.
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
