"use strict";
// Which project the pages show, and who is reading them.

/** `home` is the project of an address that names none. */
const site = {
  project: "", home: "", projects: /** @type {Project[]} */ ([]),
  open: false, reader: /** @type {string | null} */ (null), may_accept: false,
};

function hasProjects() {
  return site.projects.some(({ name }) => name !== "");
}

/** @param {string} name */
function projectName(name) {
  return name || "No project";
}

/** @param {AbortSignal} signal */
async function readSite(signal) {
  /** @type {Site} */
  const { project, ...rest } = EXPORTED ? EXPORTED.site : await ask("site", signal);
  const known = project !== "" || rest.projects.some(({ name }) => name === "");
  Object.assign(site, rest, { home: known ? project : rest.projects[0]?.name ?? "" });
}

function drawProjectSwitch() {
  const listed = site.projects.some(({ name }) => name === site.project);
  const all = [...listed ? [] : [{ name: site.project, open_regressions: 0 }], ...site.projects];
  const select = /** @type {HTMLSelectElement} */ (byId("project"));
  select.hidden = all.every(({ name }) => name === "");
  refill(select, all.map(({ name, open_regressions: open }) =>
    h("option", { value: name }, projectName(name), open > 0 && ` (${open} open)`)));
  select.value = site.project;
}

/** A batch or a regression is shown in its own project, whatever the link to it said.
 * @param {Visit} visit @param {string} project */
function enterProject(visit, project) {
  if (visit.signal.aborted || project === site.project) return;
  showProject(visit, project);
}

/** @param {Visit} visit @param {string} project */
function showProject(visit, project) {
  site.project = project;
  if (project !== "" || hasProjects() || visit.query.has("project")) {
    remember(visit, "project", [project]);
  }
  drawFrame(visit.path[0]);
}

/** Opens the same page in another project, without its filters. From one batch or regression, it
 * opens their list instead.
 * @param {string} project */
function switchProject(project) {
  const { path } = readAddress();
  location.hash = link(path[0] === "history" ? path.join("/") : path[0], { project });
}
