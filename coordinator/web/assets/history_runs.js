"use strict";
// The Runs view of history: bars for the batches and imported runs that the reader chooses.

/** @param {Run | Point} run */
function runId({ batch, run, time }) {
  return batch ?? `${run}@${time}`;
}

/** @param {Head} head */
function cardOf(head) {
  return [head.suite, head.benchmark, ...axisOf(head)];
}

/**
 * The key for where a series ran. Only values with the same key are compared. An import that was
 * given no target and device has its run's name for both, so its key is empty.
 * @param {Head} head
 */
function hardwareKey({ target, device_model }) {
  return target === device_model ? [] : [target, device_model];
}

/** The bars of one card, for each target and device, with the oldest run first.
 * @param {Series[]} series @param {Run[]} runs */
function runBars(series, runs) {
  const bars = runs.flatMap((run, i) => series.flatMap((one) => one.points
    .filter((point) => runId(point) === runId(run)).map((point) => ({
      name: dotted(run.batch, run.run), value: point.value, unit: one.unit,
      look: i % LINE_STYLES.length,
      note: dotted(formatTime(run.time), run.batch && one.branch, shortCommit(point.commit)),
      series: one, point,
    }))));
  return groupBy(bars, (bar) => hardwareKey(bar.series));
}

/** @param {Series[]} series Of one benchmark. @param {Run[]} runs */
function runsCard(series, runs) {
  const rigs = runBars(series, runs);
  if (rigs.length === 0) return null;
  const [{ benchmark, suite, better }] = series;
  return h("article", "card padded",
    h("h3", "", h("a", { href: historyLink(benchmark, { suite }) }, breakable(benchmark))),
    h("p", "faint", describeMetric(series[0])),
    rigs.map((bars) => {
      const rig = dotted(...hardwareKey(bars[0].series));
      return [rig && h("h4", "", rig), barRows(bars, "reference", better)];
    }));
}

/** A row for each bar. @param {CardPlan[]} plans @param {Run[]} runs
 * @param {Reading} reading @returns {Download} */
function runsDownload(plans, runs, reading) {
  const read = async () => {
    const all = await loadSeries(plans.flatMap(({ entries }) => entries), reading);
    const rows = plans.flatMap(({ entries }) => runBars(seriesAmong(all, entries), runs))
      .flatMap((bars) => bars.map((bar, i) => ({
        ...pointRow(bar.series, bar.point), reference: runId(bars[0].point),
        change: i === 0 ? null : changeFrom(bar, bars[0]),
      })));
    return { rows, json: { values: rows } };
  };
  return { stem: "runs", read };
}

/**
 * The runs to show by default: the latest that can be compared with an earlier one, and that
 * earlier one, from the same branch if possible. If no two can be compared, only the latest.
 * @param {Run[]} runs Newest first. @param {Head[][]} contents What each measured, by `content`.
 */
function firstChoice(runs, contents) {
  /** @param {(head: Head) => string[]} key */
  const keysBy = (key) => contents.map((heads) => new Set(heads.map((head) =>
    JSON.stringify([...cardOf(head), ...hardwareKey(head), ...key(head)]))));
  const ways = [keysBy(({ branch }) => [branch]), keysBy(() => [])];
  for (const [i, run] of runs.entries()) {
    // Runs with the same content are alike, so only the latest of each is tried.
    const earlier = groupBy(runs.slice(i + 1), ({ content }) => [`${content}`]).map(([one]) => one);
    for (const keys of ways) {
      const own = [...keys[run.content]];
      const match = earlier.find(({ content }) => own.some((key) => keys[content].has(key)));
      if (match) return [run, match];
    }
  }
  return runs.slice(0, 1);
}

/** @param {Visit} visit @param {Scope} scope */
async function runsView(visit, scope) {
  /** @type {RunList} */
  const { runs, series: heads, contents: positions } =
    await askWholeHistory("runs", visit, scope.branches);
  scope.signal.throwIfAborted();
  const passes = heads.map(scope.accepts);
  const contents = positions.map((list) => list.filter((i) => passes[i]).map((i) => heads[i]));
  const offered = runs.filter((run) => visit.query.getAll("run").includes(runId(run))
    || (Date.parse(run.time) >= scope.since && contents[run.content].length > 0));
  const preset = firstChoice(offered, contents).map(runId);
  const cards = h("div");
  let drawing = new AbortController();
  scope.signal.addEventListener("abort", () => drawing.abort());
  const draw = async () => {
    drawing.abort();
    const { signal } = drawing = new AbortController();
    const ids = visit.query.has("run") ? visit.query.getAll("run") : preset;
    const chosen = runs.filter((run) => ids.includes(runId(run))).reverse();
    const measured = new Set(chosen.flatMap(({ content }) => contents[content].map(seriesKey)));
    /** @type {CardPlan[]} */
    const plans = groupBy(scope.entries.filter((entry) => measured.has(seriesKey(entry))), cardOf)
      .map((entries) => ({ entries, make: (series) => runsCard(series, chosen) }));
    scope.offer(plans.length === 0 ? null : runsDownload(plans, chosen, scope));
    try {
      const list = await cardList(plans, { ...scope, signal }, emptyState("Nothing to compare",
        "Choose runs that measured the benchmarks which pass the filters."));
      if (!signal.aborted) fill(cards, list);
    } catch (error) {
      showError(cards, signal, error);
    }
  };
  await draw();
  const options = offered.map((run) => [runId(run),
    dotted(run.batch, run.run, formatTime(run.time), run.batch && someOf(run.branches),
      shortCommit(run.commit), counted(contents[run.content].length, "result")),
    dotted(run.commit, ...run.targets)]);
  const search = "Batch, name, date, branch or commit";
  return [h("div", "filters", picker(visit, "run", "Runs", options, draw, { preset, search }),
    h("span", "faint", "On each target and device the oldest is the reference. Runs are not "
      + "measured in pairs, so a difference is not a verdict.")), cards];
}
