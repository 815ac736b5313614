"use strict";
// The four views of history.

/** Series with the same key can share an axis. @param {Head} head */
function axisOf({ metric, unit }) {
  return [metric, baseScale(unit).unit];
}

function chartKey() {
  return h("p", "key faint", h("span", "", h("i", "band"), "noise band"),
    h("span", "", "▲▼ step"), h("span", "", h("i", "dotted"), "new driver, kernel or host"),
    h("span", "", "Arrow keys walk a chart's points. Times are UTC."));
}

/** One chart a benchmark, with its targets and branches overlaid.
 * @param {Visit} _visit @param {Scope} scope */
async function seriesView(_visit, scope) {
  // While there are looks enough, a place has the same one in every chart.
  const places = distinct(scope.entries.map(placeOf));
  /** @param {Head} head */
  const lookOf = (head) => places.length <= LOOKS.length ? places.indexOf(placeOf(head)) : -1;
  /** @type {CardPlan[]} */
  const plans = groupBy(scope.entries, (entry) => [entry.benchmark, ...axisOf(entry)])
    .map((entries) => ({
      entries, make: (series) => chartCard(series[0].benchmark, series, scope, lookOf),
    }));
  return [chartKey(), await cardList(plans, scope.signal,
    emptyState("These series are gone", "They were renamed or moved; load the page again."))];
}

/** Series with the same key make one bar. Branches stand apart only where some are chosen.
 * @param {Head} head @param {Scope} scope */
function memberOf({ benchmark, target, device_model, branch }, { query }) {
  return [benchmark, target, device_model, query.has("branch") ? branch : ""];
}

/** @param {Series[]} all @param {Scope} scope */
function groupCard(all, scope) {
  const series = groupBy(all, (one) => memberOf(one, scope))
    .map((branches) => byImportance(branches, scope)[0]);
  const { group, benchmark, better } = series[0];
  const lines = linesOf(series, scope, () => -1);
  /** @param {Bar} bar */
  const rank = ({ value, unit }) => value * baseScale(unit).factor * (better === "higher" ? -1 : 1);
  const bars = series.map((one) => ({
    name: nameAmong(one, series), unit: one.unit, value: one.points[one.points.length - 1].value,
    look: lines.find((line) => line.series === one)?.look ?? LOOKS.length,
    href: historyLink(one.benchmark),
  })).sort((a, b) => rank(a) - rank(b));
  return chartCard(group || benchmark, series, scope, () => -1,
    barRows(bars, 0, better ? "best" : "lowest", better));
}

/** A group's members, or one benchmark's targets. @param {Visit} _visit @param {Scope} scope */
async function groupsView(_visit, scope) {
  /** @type {CardPlan[]} */
  const plans = groupBy(scope.entries, (entry) =>
    [entry.suite, entry.group, entry.group ? "" : entry.benchmark, ...axisOf(entry)])
    .filter((entries) => groupBy(entries, (entry) => memberOf(entry, scope)).length > 1)
    .sort((a, b) => Number(!a[0].group) - Number(!b[0].group))
    .map((entries) => ({ entries, make: (series) => groupCard(series, scope) }));
  return [
    h("p", "key faint", "Bars are the latest values, which may come from different runs."),
    await cardList(plans, scope.signal, emptyState("Nothing to set side by side",
      "Give benchmarks the same group in their suite, or run one on several targets.",
      "- {name: submit/sycl, group: submit, command: ...}"))];
}

/** @param {Run | Point} run */
function runId({ batch, run, time }) {
  return batch ?? `${run}@${time}`;
}

/** @param {Run} run */
function runName({ batch, run, time, commit }) {
  return dotted(batch, run, formatTime(time), shortCommit(commit));
}

/** @param {Series[]} series Of one benchmark. @param {Run[]} runs */
function runsCard(series, runs) {
  const bars = runs.flatMap((run, i) => {
    const found = series.flatMap((one) => one.points
      .filter((point) => runId(point) === runId(run)).map(({ value }) => ({ one, value })));
    return found.map(({ one, value }) => ({
      name: dotted(runName(run), found.length > 1 && nameAmong(one, found.map((f) => f.one))),
      value, unit: one.unit, look: i % LOOKS.length,
    }));
  });
  if (bars.length === 0) return null;
  const [{ benchmark, better }] = series;
  return h("article", "card padded",
    h("h3", "", h("a", { href: historyLink(benchmark) }, breakable(benchmark))),
    h("p", "faint", describeMetric(series[0])), barRows(bars, 0, "reference", better));
}

/** Bars for the chosen runs: at first, the latest and the one like it before.
 * @param {Visit} visit @param {Scope} scope */
async function runsView(visit, scope) {
  /** @type {{runs: Run[]}} */
  const { runs } = await survey("runs", visit);
  scope.signal.throwIfAborted();
  /** @param {Run} run @param {Head} head */
  const mayHave = (run, { target, branch }) =>
    run.targets.includes(target) && run.branches.includes(branch);
  const places = groupBy(scope.entries, (entry) => [placeOf(entry)]).map(([first]) => first);
  const offered = runs.filter((run) => visit.query.getAll("run").includes(runId(run))
    || (Date.parse(run.time) >= scope.since && places.some((place) => mayHave(run, place))));
  if (!visit.query.has("run")) {
    const [alike = []] = groupBy(offered, (run) => [...run.targets, ...run.branches]);
    remember(visit, "run", (alike.length > 1 ? alike : offered).slice(0, 2).map(runId));
  }
  const cards = h("div");
  let drawing = new AbortController();
  scope.signal.addEventListener("abort", () => drawing.abort());
  const draw = async () => {
    drawing.abort();
    const { signal } = drawing = new AbortController();
    const chosen = runs.filter((run) => visit.query.getAll("run").includes(runId(run))).reverse();
    const wanted = scope.entries.filter((entry) => chosen.some((run) => mayHave(run, entry)));
    /** @type {CardPlan[]} */
    const plans = groupBy(wanted, (entry) => [entry.benchmark, ...axisOf(entry)])
      .map((entries) => ({ entries, make: (series) => runsCard(series, chosen) }));
    try {
      const list = await cardList(plans, signal, emptyState("Nothing to compare",
        "Choose runs that measured the benchmarks which pass the filters."));
      if (!signal.aborted) fill(cards, list);
    } catch (error) {
      showError(cards, signal, error);
    }
  };
  await draw();
  return [h("div", "filters", picker(visit, "run", "Runs", offered.map((run) =>
    [runId(run), dotted(runName(run), counted(run.points, "result"))]), draw),
  h("span", "faint", "The oldest is the reference. Runs are not measured in shared blocks, "
    + "so a difference is not a verdict.")), cards];
}

/** @param {Step} step */
function stepCells(step) {
  const commits = [step.commit_before, step.commit].map(shortCommit);
  const chart = historyLink(step.benchmark, { target: step.target, branch: step.branch });
  return [
    h("strong", "", formatChange(step.change) || "from 0"),
    badge(senseOf(step.change, step.better)),
    [h("a", { href: chart }, breakable(step.benchmark)),
      h("div", "faint", step.metric)],
    placeOf(step), [h("div", "tight", formatTime(step.time)), step.batch && !EXPORTED
      && batchLink(step.batch)],
    step.commit && h("code", "tight", commits.join("..")),
    [step.cause, h("div", "faint", step.environment.map(describeShift).join("; "))]];
}

/** The steps of the period, largest first. @param {Visit} visit @param {Scope} scope */
async function stepsView(visit, { accepts, since }) {
  /** @type {{steps: Step[]}} */
  const answer = await survey("steps", visit);
  /** A halving is as large as a doubling. @param {Step} step */
  const size = ({ change }) =>
    change === null || change <= -1 ? Number.MAX_VALUE : Math.abs(Math.log1p(change));
  const steps = answer.steps.filter((step) => accepts(step) && Date.parse(step.time) >= since)
    .sort((a, b) => size(b) - size(a));
  if (steps.length === 0) {
    const always = link("history/steps", { ...paramsOf(visit.query), days: "all" });
    return emptyState("No steps", ["No series moved to a new level in this period. ",
      answer.steps.some(accepts) ? h("a", { href: always }, "Show the earlier steps")
        : "A step needs several runs on each side of it."]);
  }
  return [
    h("p", "key faint", `${counted(steps.length, "step")} in this period, largest first.`),
    longTable("steps",
      [">Change", "Effect", "Benchmark", "Where", "Time (UTC)", "Commits", "Cause"],
      steps, stepCells)];
}
