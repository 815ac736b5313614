"use strict";
// Addresses. The page is named after the `#`, so that the same links work in an exported site.

/** The address of a page, in the project that is shown unless `params` names another. Other empty
 * values are left out. @param {string} path @param {Params} params */
function link(path, { project = site.project, ...params } = {}) {
  const query = new URLSearchParams();
  // Always name the project, or the link would open the default project of whoever follows it.
  if (project !== "" || hasProjects()) query.set("project", String(project));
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
function remember({ path, query, signal }, name, values) {
  if (signal.aborted) return;
  query.delete(name);
  for (const value of values) query.append(name, value);
  history.replaceState(null, "", `#/${path.join("/")}${String(query) ? "?" : ""}${query}`);
}

/** @param {string} benchmark @param {Params} filters */
function historyLink(benchmark, filters = {}) {
  const q = `^${benchmark.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
  return link("history", { q, ...filters });
}

/** The chart of one series. @param {SeriesName} name */
function seriesLink({ benchmark, suite, target, branch }) {
  return historyLink(benchmark, { suite, target, branch });
}
