"use strict";
// A project's history, from the API or, in an exported site, the files that stand for it.

/** The most benchmarks that one request may name, and the longest that its query may be. */
const MOST_LABELS = 20;
const LONGEST_QUERY = 4000;

/** The scripts of an exported site put their data here. @type {Map<string, unknown>} */
const delivered = new Map();

/** @template T @param {Edition} edition @param {string} part @returns {Promise<T>} */
async function loadExported(edition, part, project = site.project) {
  const number = edition.site.projects.findIndex(({ name }) => name === project);
  if (number < 0) throw new Refusal(`this export does not have the project "${project}"`);
  const name = `${number}-${part}`;
  const src = `${edition.folder}/${name}.js?${edition.time}`;
  if (!delivered.has(name)) {
    await new Promise((load, fail) => document.head.append(h("script", {
      src, load,
      error: () => fail(new Refusal(`the file ${edition.folder}/${name}.js is missing; `
        + "export the site again")),
    })));
  }
  return /** @type {T} */ (delivered.get(name));
}

/**
 * Asks the API about the current project. An exported site reads the file that is named after the
 * last part of `path` instead.
 * @template T @param {string} path @param {AbortSignal} signal @param {string[][]} params
 * @returns {Promise<T>}
 */
function askProject(path, signal, params = [], limitMs = PATIENCE_MS.most) {
  return EXPORTED ? loadExported(EXPORTED, path.replace(/.*\//, ""))
    : ask(path, signal, [["project", site.project], ...params], limitMs);
}

/** @param {string[]} branches */
function branchParams(branches) {
  return branches.map((branch) => ["branch", branch]);
}

/**
 * The branches to load, or [] for all. Each pull request is a branch, so where there are many, only
 * the leading ones and those that the reader chose are loaded.
 * @param {BranchList} list @param {URLSearchParams} query
 */
function branchesToRead({ branches, leading }, query) {
  return leading.length === branches.length ? []
    : [...new Set([...leading, ...query.getAll("branch")])];
}

/** @param {Reading} reading @returns {Promise<Catalog>} */
function loadCatalog({ branches, signal }) {
  return askProject("history/catalog", signal, branchParams(branches));
}

/** @type {WeakMap<Visit, {branches: string[], answer: Promise<unknown>}>} */
const surveys = new WeakMap();

/**
 * Loads the steps or the runs. Both requests read all history, so a visit reuses the answer until
 * the branches change.
 * @template T @param {"steps" | "runs"} name @param {Visit} visit @param {string[]} branches
 * @returns {Promise<T>}
 */
function askWholeHistory(name, visit, branches) {
  const known = surveys.get(visit);
  const answer = known?.branches === branches ? known.answer
    : askProject(`history/${name}`, visit.signal, branchParams(branches), PATIENCE_MS.wholeHistory);
  surveys.set(visit, { branches, answer });
  answer.catch(() => surveys.delete(visit));
  return /** @type {Promise<T>} */ (answer);
}

/** @param {string[][]} params @param {AbortSignal} signal */
async function readPages(params, signal) {
  const pages = [];
  /** @type {string | null} */
  let next = "";
  while (next !== null) {
    /** @type {{series: Series[], next_page: string | null}} */
    const page =
      await askProject("history/series", signal, [...params, ["page", next]],
        PATIENCE_MS.wholeHistory);
    pages.push(page.series);
    next = page.next_page;
  }
  return { series: pages.flat() };
}

/** @param {string[]} labels @param {Reading} reading @returns {Promise<{series: Series[]}>[]} */
function requestSeries(labels, reading) {
  const params = labels.map((label) => ["benchmark", label]);
  const fits = labels.length <= MOST_LABELS
    && String(new URLSearchParams(params)).length <= LONGEST_QUERY;
  if (fits || labels.length === 1) {
    return [readPages([...params, ...branchParams(reading.branches)], reading.signal)];
  }
  const half = labels.length >> 1;
  return [labels.slice(0, half), labels.slice(half)]
    .flatMap((part) => requestSeries(part, reading));
}

/** @param {Edition} edition @param {string[]} labels @returns {Promise<{series: Series[]}[]>} */
async function exportedSeries(edition, labels) {
  const { project } = site;
  /** @type {Catalog} */
  const catalog = await loadExported(edition, "catalog", project);
  const all = [...new Set(catalog.series.map((entry) => entry.benchmark))];
  const pieces = new Set(labels.map((label) => Math.floor(all.indexOf(label) / edition.piece)));
  pieces.delete(-1);
  return Promise.all([...pieces].map((piece) => loadExported(edition, `series-${piece}`, project)));
}

/** Every series of these labels. @param {string[]} labels @param {Reading} reading */
async function loadLabels(labels, reading) {
  if (labels.length === 0) return [];
  const answers = await (
    EXPORTED ? exportedSeries(EXPORTED, labels) : Promise.all(requestSeries(labels, reading)));
  return answers.flatMap((answer) => answer.series);
}

/** A key that identifies a series, apart from its unit. @param {SeriesName} name */
function seriesKey({ suite, benchmark, metric, target, device_model, branch }) {
  return JSON.stringify([suite, benchmark, metric, target, device_model, branch]);
}

/** Those of `series` that `entries` name. @param {Series[]} series @param {Head[]} entries */
function seriesAmong(series, entries) {
  const byIdentity = new Map(series.map((one) => [seriesKey(one) + one.unit, one]));
  return entries.flatMap((entry) => byIdentity.get(seriesKey(entry) + entry.unit) ?? []);
}

/** @param {Head[]} entries @param {Reading} reading */
async function loadSeries(entries, reading) {
  const labels = distinct(entries.map((entry) => entry.benchmark));
  return seriesAmong(await loadLabels(labels, reading), entries);
}

/** @type {WeakMap<Series, number[]>} */
const pointTimes = new WeakMap();

/**
 * Where each point is on the time axis: at its commit's time. Later runs of one commit are offset
 * by how much later they ran, scaled down if needed to fit before the next commit.
 * @param {Series} series @returns {number[]}
 */
function timesOf(series) {
  const known = pointTimes.get(series);
  if (known) return known;
  const commits = groupBy(series.points, (point) => [point.commit_time]);
  const times = commits.flatMap((runs, i) => {
    const start = Date.parse(runs[0].commit_time);
    const gap = i + 1 < commits.length ? Date.parse(commits[i + 1][0].commit_time) - start : 1 / 0;
    let wait = 0;
    const waits = runs.map(({ time }) =>
      wait = Math.max(wait, Date.parse(time) - Date.parse(runs[0].time)));
    const squeeze = wait < gap || wait === 0 ? 1 : gap * (1 - 1 / runs.length) / wait;
    return waits.map((each) => start + each * squeeze);
  });
  pointTimes.set(series, times);
  return times;
}

/** The index of the first point in the period, or of the latest point if the period has none.
 * @param {Series} series @param {number} since */
function startOf(series, since) {
  const start = timesOf(series).findIndex((time) => time >= since);
  return start < 0 ? series.points.length - 1 : start;
}
