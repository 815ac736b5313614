"use strict";
// Brings live content up to date in place, so that the reader keeps their selection, folds and
// focus. Elements stay with their listeners, so a listener must not hold the data that it drew.

/** How many characters from the end of the old text are searched for in the new text. */
const LANDMARK = 200;
/** A log that was cut at its start may begin with the escaped remains of a split character, so this
 * many characters are not compared. */
const RAGGED_START = 16;

/** What tells a control from its neighbours across redraws. @param {Element} element */
function keyOf(element) {
  return element.getAttribute("href") ?? element.closest("[data-key]")?.getAttribute("data-key");
}

/** Sets the node's text with small edits where it can, so that a selection survives. A log grows at
 * its end, and a long one also loses its start.
 * @param {Text} node @param {string} text */
function patchText(node, text) {
  const old = node.data;
  if (text.startsWith(old)) {
    node.appendData(text.slice(old.length));
    return;
  }
  const kept = text.lastIndexOf(old.slice(-LANDMARK)) + LANDMARK;
  if (kept >= LANDMARK && old.length >= kept && old.endsWith(text.slice(RAGGED_START, kept))) {
    node.replaceData(0, old.length - kept + RAGGED_START, text.slice(0, RAGGED_START));
    node.appendData(text.slice(kept));
  } else {
    node.data = text;
  }
}

/** @param {HTMLElement} element @param {HTMLElement} model */
function patchAttributes(element, model) {
  for (const name of new Set([...element.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else if (name === "style") element.style.cssText = value; // CSP forbids the attribute.
    else element.setAttribute(name, value);
  }
}

/** Makes `node` equal to `model`, a node of the same kind. Children may be moved out of `model`.
 * @param {Node} node @param {Node} model */
function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (node instanceof Text) {
    patchText(node, model.textContent ?? "");
    return;
  }
  patchAttributes(/** @type {HTMLElement} */ (node), /** @type {HTMLElement} */ (model));
  const [olds, news] = [[...node.childNodes], [...model.childNodes]];
  const [oldSigns, newSigns] = [olds, news]
    .map((children) => children.map((child) => `${child.nodeName} ${child.textContent}`));
  const wanted = new Set(newSigns);
  let at = 0;
  news.forEach((child, i) => {
    const same = oldSigns.indexOf(newSigns[i], at);
    while (at < same) olds[at++].remove();
    const changed = olds[at]?.nodeName === child.nodeName && !wanted.has(oldSigns[at]);
    if (same >= 0 || changed) patch(olds[at++], child);
    else node.insertBefore(child, olds[at] ?? null);
  });
  for (const gone of olds.slice(at)) gone.remove();
}

/** Like `fill`, for content that the reader may be using.
 * @param {HTMLElement} parent @param {Child[]} children */
function refill(parent, ...children) {
  const fresh = /** @type {HTMLElement} */ (parent.cloneNode());
  fill(fresh, children);
  const folds = new Map([...parent.querySelectorAll("details")].map((d) => [keyOf(d), d.open]));
  for (const fold of fresh.querySelectorAll("details")) {
    fold.open = folds.get(keyOf(fold)) ?? fold.open;
  }
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const key = keyOf(focused);
  const controls = () =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, summary, button")])
      .filter((control) => keyOf(control) === key);
  const position = controls().indexOf(focused);
  patch(parent, fresh);
  if (position >= 0 && !controls().includes(focused)) {
    controls()[position]?.focus({ preventScroll: true });
  }
}
