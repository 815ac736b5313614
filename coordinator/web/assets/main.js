"use strict";
// The page is named after the `#`, so that the same links work in an exported site.

/** @type {Map<string, {title: string, show: (visit: Visit) => Promise<void>}>} */
const PAGES = new Map([
  ["lab", { title: "Lab", show: showLab }],
  ["batches", { title: "Batches", show: showBatches }],
  ["history", { title: "History", show: showHistory }],
]);
if (EXPORTED) for (const live of ["lab", "batches"]) PAGES.delete(live);

let leaving = new AbortController();

/** @param {Element} parent @param {AbortSignal} signal @param {unknown} error */
function showError(parent, signal, error) {
  if (signal.aborted) return;
  const message = error instanceof Error ? error.message : String(error);
  fill(parent, emptyState("This cannot be shown", [
    message.replace(/^./, (letter) => letter.toUpperCase()).split(/`(samerig [^`]*)`/)
      .map((part, i) => i % 2 ? h("code", "", part) : part), ". ",
    h("a", { href: "#/" }, "Go to the first page"), "."]));
}

async function showPage() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, address = "", query = ""] = /^#\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const path = (address || [...PAGES.keys()][0]).split("/");
  refill(byId("pages"), [...PAGES].map(([name, { title }]) =>
    h("a", { href: link(name), "aria-current": name === path[0] && "page" }, title)));
  showTrouble("");
  // A page that is left may still answer, and then writes to an element that is gone.
  const main = h("div", "page", h("p", "faint", "Loading…"));
  fill(byId("main"), main);
  try {
    const page = PAGES.get(path[0]);
    if (!page) throw new Error("there is no such page");
    await page.show({ main, path, query: new URLSearchParams(query), signal });
  } catch (error) {
    showError(main, signal, error);
  }
}

function nameThemeButton() {
  fill(byId("theme"), otherTheme() === "dark" ? "Dark theme" : "Light theme");
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (event.key === "Escape") closePickers(null);
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector("input[type=search]"))?.focus();
}

async function showEdition() {
  if (EXPORTED) {
    fill(byId("edition"), `Exported ${formatTime(EXPORTED.time)} UTC`);
    return;
  }
  const { signal } = new AbortController();
  await keepFresh(signal, async () => {
    byId("logout").hidden = /** @type {{open: boolean}} */ (await ask("site", signal)).open;
    return false;
  });
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  if (!byId("pages").contains(document.activeElement)) byId("main").focus({ preventScroll: true });
  showPage();
});
addEventListener("keydown", onShortcut);
addEventListener("click", (event) => closePickers(event.target));
addEventListener("focusin", (event) => {
  if (event.target !== byId("main")) closePickers(event.target);
});
addEventListener("themechange", nameThemeButton);
byId("theme").addEventListener("click", toggleTheme);
byId("skip").addEventListener("click", () => byId("main").focus());
nameThemeButton();
showPage();
showEdition();
