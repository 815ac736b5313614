"use strict";
// Runs before the page is painted, so that it never flashes the other theme.

const THEME_KEY = "samerig-theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** @returns {string | null} */
function chosenTheme() {
  try {
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null; // The reader has turned storage off.
  }
}

/** @param {string | null} choice "light", "dark", or null to follow the system. */
function applyTheme(choice) {
  document.documentElement.dataset.theme = choice ?? (systemDark.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

/** @returns {string} */
function otherTheme() {
  return document.documentElement.dataset.theme === "dark" ? "light" : "dark";
}

function toggleTheme() {
  const theme = otherTheme();
  applyTheme(theme);
  try {
    localStorage.setItem(THEME_KEY, theme);
  } catch {
    // With storage off, the choice lasts as long as the page.
  }
}

applyTheme(chosenTheme());
systemDark.addEventListener("change", () => applyTheme(chosenTheme()));
