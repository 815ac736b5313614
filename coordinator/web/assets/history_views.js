"use strict";
// The views of history, except Runs, which is in history_runs.js.

/** Series with the same key can share an axis. @param {Head} head */
function axisOf({ metric, unit }) {
  return [metric, baseScale(unit).unit];
}

function chartKey() {
  return h("p", "key faint", h("span", "", h("i", "band"), "noise band"),
    h("span", "", "▲▼ step"),
    h("span", "", h("i", "dotted"), "new driver, kernel, host or workload"),
    h("span", "", "Points are in commit order, in UTC. Arrow keys walk them."));
}

/** One chart for each benchmark, with its targets and branches overlaid.
 * @param {Visit} _visit @param {Scope} scope */
async function seriesView(_visit, scope) {
  // If there are enough styles, each target, device and branch keeps the same one in every chart.
  const places = distinct(scope.entries.map(placeOf));
  /** @param {Head} head */
  const lookOf = (head) => places.length <= LINE_STYLES.length ? places.indexOf(placeOf(head)) : -1;
  /** @type {CardPlan[]} */
  const plans = groupBy(scope.entries, (entry) => [entry.suite, entry.benchmark, ...axisOf(entry)])
    .map((entries) => ({
      entries, make: (series) => chartCard(series[0].benchmark, series, scope, lookOf),
    }));
  scope.offer(seriesDownload("history", scope, () => loadSeries(scope.entries, scope)));
  return [chartKey(), await cardList(plans, scope,
    emptyState("These series are gone", "They were renamed or moved; load the page again."))];
}

/** Series with the same key make one bar. Branches get separate bars only if the reader has chosen
 * some.
 * @param {Head} head @param {Scope} scope */
function memberOf({ benchmark, target, device_model, branch }, { query }) {
  return [benchmark, target, device_model, query.has("branch") ? branch : ""];
}

/** One series for each bar. @param {Series[]} all Of one card. @param {Scope} scope */
function membersOf(all, scope) {
  return groupBy(all, (one) => memberOf(one, scope))
    .map((branches) => byImportance(branches, scope)[0]);
}

/** @param {Series[]} series @param {Scope} scope */
function groupCard(series, scope) {
  const { group, benchmark, better } = series[0];
  const lines = linesOf(series, scope, () => -1);
  /** @param {Bar} bar */
  const rank = ({ value, unit }) => value * baseScale(unit).factor * (better === "higher" ? -1 : 1);
  const names = namesOf(series);
  const bars = series.map((one, i) => ({
    name: names[i], unit: one.unit, value: latestOf(one).value,
    note: dotted(formatTime(latestOf(one).time), shortCommit(latestOf(one).commit)),
    look: lines.find((line) => line.series === one)?.look ?? LINE_STYLES.length,
    href: seriesLink(one),
  })).sort((a, b) => rank(a) - rank(b));
  return chartCard(group || benchmark, series, scope, () => -1,
    barRows(bars, better ? "best" : "lowest", better));
}

/** Cards that compare the members of a group, or the targets of one benchmark.
 * @param {Visit} _visit @param {Scope} scope */
async function groupsView(_visit, scope) {
  /** @type {CardPlan[]} */
  const plans = groupBy(scope.entries, (entry) =>
    [entry.suite, entry.group, entry.group ? "" : entry.benchmark, ...axisOf(entry)])
    .filter((entries) => groupBy(entries, (entry) => memberOf(entry, scope)).length > 1)
    .sort((a, b) => Number(!a[0].group) - Number(!b[0].group))
    .map((entries) => ({ entries, make: (series) => groupCard(membersOf(series, scope), scope) }));
  scope.offer(plans.length === 0 ? null : seriesDownload("side-by-side", scope, async () => {
    const all = await loadSeries(plans.flatMap(({ entries }) => entries), scope);
    return plans.flatMap(({ entries }) => membersOf(seriesAmong(all, entries), scope));
  }));
  return [
    h("p", "key faint", "Bars are the latest values, each with its time (UTC) and commit."),
    await cardList(plans, scope, emptyState("Nothing to set side by side",
      "Give benchmarks the same group in their suite, or run one on several targets.",
      "- {name: submit/sycl, group: submit, command: ...}"))];
}

/** @param {Step} step */
function stepCells(step) {
  const commits = [...new Set([step.commit_before, step.commit].map(shortCommit))];
  return [
    h("strong", "", formatChange(step.change) || "from 0"),
    badge(senseOf(step.change, step.better)),
    [h("a", { href: seriesLink(step) }, breakable(step.benchmark)),
      h("div", "faint", dotted(step.metric, step.suite))],
    placeOf(step), [h("div", "tight", formatTime(step.time)), step.batch && batchLink(step.batch)],
    step.commit && h("code", "tight", commits.filter(Boolean).join("..")),
    [step.cause, h("div", "faint", step.environment.map(describeShift).join("; "))]];
}

/** @param {Step} step @returns {Row} */
function stepRow(step) {
  const { time, change, cause, commit_before, commit, batch, environment } = step;
  return { ...headRow(step), time, change, cause, commit_before, commit, batch,
    environment: environment.map(describeShift).join("; ") };
}

/** The steps of the period, largest first. @param {Visit} visit @param {Scope} scope */
async function stepsView(visit, { accepts, since, offer, branches }) {
  /** @type {{steps: Step[]}} */
  const answer = await askWholeHistory("steps", visit, branches);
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
  offer({ stem: "steps", read: async () => ({ json: { steps }, rows: steps.map(stepRow) }) });
  return [
    h("p", "key faint", `${counted(steps.length, "step")} in this period, largest first.`),
    longTable("steps",
      [">Change", "Effect", "Benchmark", "Where", "Time (UTC)", "Commits", "Cause"],
      steps, stepCells)];
}
