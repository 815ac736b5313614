"use strict";
// The frame around the pages, and the way from an address to one of them.

/** @type {Map<string, {title: string, show: (visit: Visit) => Promise<void>}>} */
const PAGES = new Map([
  ["regressions", { title: "Regressions", show: showRegressions }],
  ["lab", { title: "Lab", show: showLab }],
  ["batches", { title: "Batches", show: showBatches }],
  ["history", { title: "History", show: showHistory }],
]);
if (EXPORTED) for (const live of ["lab", "batches"]) PAGES.delete(live);

let leaving = new AbortController();

/** @param {Element} parent @param {AbortSignal} signal @param {unknown} error */
function showError(parent, signal, error) {
  if (signal.aborted) return;
  fill(parent, emptyState("This cannot be shown",
    [sentence(error), " ", h("a", { href: link("") }, "Go to the first page"), "."]));
}

function readAddress() {
  const [, address = "", query = ""] = /^#\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: (address || [...PAGES.keys()][0]).split("/"), query: new URLSearchParams(query) };
}

/** @param {string} page The one that is shown. */
function drawFrame(page) {
  refill(byId("pages"), [...PAGES].map(([name, { title }]) =>
    h("a", { href: link(name), "aria-current": name === page && "page" }, title)));
  byId("brand").setAttribute("href", link(""));
  byId("logout").hidden = site.reader === null;
  drawProjectSwitch();
}

async function showPage() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { path, query } = readAddress();
  // Each visit has its own element, so a late answer for an earlier page cannot overwrite this one.
  const main = h("div", "page", h("p", "faint", "Loading…"));
  const visit = { main, path, query, signal };
  fill(byId("main"), main);
  longTables.clear();
  showProject(visit, query.get("project") ?? site.home);
  try {
    const page = PAGES.get(path[0]);
    if (!page) {
      throw new Error(`there is no such page${EXPORTED ? " in an exported site" : ""}`);
    }
    await page.show(visit);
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

function onNewAddress() {
  scrollTo(0, 0);
  if (!document.activeElement?.closest("#pages, #project")) {
    byId("main").focus({ preventScroll: true });
  }
  showPage();
}

/** No page is shown before the projects are known. */
function start() {
  const { signal } = new AbortController();
  let started = false;
  if (EXPORTED) fill(byId("edition"), `Exported ${formatTime(EXPORTED.time)} UTC`);
  keepFresh(signal, async () => {
    await readSite(signal);
    if (started) {
      drawFrame(readAddress().path[0]);
    } else {
      addEventListener("hashchange", onNewAddress);
      showPage();
    }
    started = true;
    return !EXPORTED;
  }, SLOW_POLL_MS).catch((error) => showError(byId("main"), signal, error));
}

addEventListener("keydown", onShortcut);
addEventListener("click", (event) => closePickers(event.target));
addEventListener("focusin", (event) => {
  if (event.target !== byId("main")) closePickers(event.target);
});
addEventListener("themechange", nameThemeButton);
byId("theme").addEventListener("click", toggleTheme);
byId("skip").addEventListener("click", () => byId("main").focus());
byId("project").addEventListener("change",
  (event) => switchProject(/** @type {HTMLSelectElement} */ (event.target).value));
nameThemeButton();
start();
