"use strict";
// Reads the coordinator's API or, in an exported site, the files that stand for it.

const POLL_MS = 1500;
/** How many benchmarks one request names, and how long it may grow. */
const MOST_LABELS = 20;
const LONGEST_QUERY = 4000;

/** The lab answered, and asking again would not help. */
class Refusal extends Error {}

/**
 * @template T @param {string} path @param {AbortSignal} signal @param {string[][]} params
 * @returns {Promise<T>}
 */
async function ask(path, signal, params = []) {
  const response = await fetch(`api/${path}?${new URLSearchParams(params)}`, { signal });
  if (response.ok) return response.json();
  if (response.status === 401) location.assign("login" + location.hash);
  const text = await response.text();
  const message = text.startsWith("{") ? JSON.parse(text).error : text || response.statusText;
  throw response.status < 500 ? new Refusal(message) : new Error(message);
}

/** @param {number} ms @returns {Promise<void>} */
function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Shows why the page is stale, or with "" that it no longer is. @param {string} text */
function showTrouble(text) {
  byId("trouble").hidden = text === "";
  refill(byId("trouble"), text);
}

/**
 * Repeats `update` until it gives false, through restarts of the coordinator.
 * @param {AbortSignal} signal @param {() => Promise<boolean>} update @param {number} everyMs
 */
async function keepFresh(signal, update, everyMs = POLL_MS) {
  while (!signal.aborted) {
    const start = performance.now();
    try {
      const again = await update();
      showTrouble("");
      if (!again) return;
    } catch (error) {
      if (signal.aborted || error instanceof Refusal) throw error;
      showTrouble(`The lab is not answering (${error instanceof Error ? error.message : error}).`
        + " This page may be out of date, and keeps trying.");
    }
    // A large or busy lab is asked less often, and a hidden tab asks nothing.
    await pause(Math.max(everyMs, Math.min(4 * (performance.now() - start), 15e3)));
    while (document.hidden && !signal.aborted) await pause(POLL_MS);
  }
}

/** The scripts of an exported site put their data here. @type {Map<string, unknown>} */
const delivered = new Map();

/** @template T @param {Edition} edition @param {string} name @returns {Promise<T>} */
async function loadExported(edition, name) {
  const src = `${edition.folder}/${name}.js?${edition.time}`;
  if (!delivered.has(name)) {
    await new Promise((load, fail) => document.head.append(h("script", {
      src, load, error: () => fail(new Refusal(`${src} is missing; export the site again`)),
    })));
  }
  return /** @type {T} */ (delivered.get(name));
}

/**
 * @template T @param {"catalog" | "steps" | "runs"} name @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
function askHistory(name, signal) {
  return EXPORTED ? loadExported(EXPORTED, name) : ask(`history/${name}`, signal);
}

/** @type {WeakMap<Visit, Promise<unknown>>} */
const surveys = new WeakMap();

/**
 * These read all history, so a visit asks for its one once, however often the filters change.
 * @template T @param {"steps" | "runs"} name @param {Visit} visit @returns {Promise<T>}
 */
function survey(name, visit) {
  const answer = surveys.get(visit) ?? askHistory(name, visit.signal);
  surveys.set(visit, answer);
  answer.catch(() => surveys.delete(visit));
  return /** @type {Promise<T>} */ (answer);
}

/** @param {string[]} labels @param {AbortSignal} signal @returns {Promise<{series: Series[]}>[]} */
function requestSeries(labels, signal) {
  const params = labels.map((label) => ["benchmark", label]);
  const fits = labels.length <= MOST_LABELS
    && String(new URLSearchParams(params)).length <= LONGEST_QUERY;
  if (fits || labels.length === 1) return [ask("history/series", signal, params)];
  const half = labels.length >> 1;
  return [labels.slice(0, half), labels.slice(half)].flatMap((part) => requestSeries(part, signal));
}

/** @param {Edition} edition @param {string[]} labels @returns {Promise<{series: Series[]}[]>} */
async function exportedSeries(edition, labels) {
  /** @type {{series: Entry[]}} */
  const catalog = await loadExported(edition, "catalog");
  const all = [...new Set(catalog.series.map((entry) => entry.benchmark))];
  const pieces = new Set(labels.map((label) => Math.floor(all.indexOf(label) / edition.piece)));
  return Promise.all([...pieces].map((piece) => loadExported(edition, `series-${piece}`)));
}

/** @param {Head} head */
function identityOf({ benchmark, metric, unit, target, device_model, branch }) {
  return JSON.stringify([benchmark, metric, unit, target, device_model, branch]);
}

/** Those of `series` that `entries` name. @param {Series[]} series @param {Head[]} entries */
function seriesAmong(series, entries) {
  const byIdentity = new Map(series.map((one) => [identityOf(one), one]));
  return entries.flatMap((entry) => byIdentity.get(identityOf(entry)) ?? []);
}

/** @param {Entry[]} entries At least one. @param {AbortSignal} signal */
async function loadSeries(entries, signal) {
  const labels = distinct(entries.map((entry) => entry.benchmark));
  const answers = await (
    EXPORTED ? exportedSeries(EXPORTED, labels) : Promise.all(requestSeries(labels, signal)));
  return seriesAmong(answers.flatMap((answer) => answer.series), entries);
}
