"use strict";
// Tables of results, each with its interval drawn.

/**
 * The change and its interval, on an axis from -reach to +reach, over the band of the margin.
 * @param {Result} result @param {number} reach
 */
function intervalPlot({ change, low, high, margin, verdict }, reach) {
  if (change === null) return null;
  /** @param {number} value */
  const at = (value) => `${(50 + 50 * Math.max(-1, Math.min(1, value / reach))).toFixed(1)}%`;
  /** @param {string} kind @param {number} from @param {number} to */
  const span = (kind, from, to) => h("i", { class: kind, "--from": at(from), "--to": at(to) });
  return h("span", { class: `interval ${toneOf(verdict)}`, "aria-hidden": "true" },
    span("margin", -margin, margin), span("zero", 0, 0),
    span("stem", Math.min(0, change), Math.max(0, change)),
    low !== null && high !== null && span("range", low, high),
    span(Math.abs(change) > reach ? `beyond ${change < 0 ? "left" : ""}` : "dot", change, change));
}

/** A round limit for the interval axis. Results that do not gate may lie beyond it.
 * @param {Result[]} results */
function reachOf(results) {
  const gating = results.filter(({ gates }) => gates);
  const widest = (gating.length > 0 ? gating : results).reduce((most, one) => Math.max(most,
    1.5 * one.margin, ...[one.change, one.low, one.high].map((end) => Math.abs(end ?? 0))), 0);
  return [0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 0.75].find((round) => widest <= round) ?? 1;
}

/** @param {string} key @param {{batch: string, targets: string[]}} of @param {Result[]} results */
function resultsTable(key, { batch, targets }, results) {
  const reach = reachOf(results);
  const headings = ["Benchmark", "Target", "Variant", "Verdict", ">Base", ">Candidate", ">Change",
    ">Rules out", `Interval (axis ±${Math.round(100 * reach)}%, margin shaded)`];
  const compared = results.some(({ base, change }) => base.median !== null || change !== null);
  const needed = [true, targets.length > 1, results.some(({ variant }) => variant !== null), true,
    compared, true, compared, results.some((result) => ruledOut(result)), compared];
  /** @template T @param {T[]} columns */
  const fitting = (columns) => columns.filter((_, i) => needed[i]);
  return longTable(key, fitting(headings), results, (result) => {
    const { base, candidate, unit, pairs } = result;
    return fitting([
      [jobLink(batch, result, result.benchmark),
        h("div", "faint", dotted(result.metric, result.better && `${result.better} is better`))],
      result.target, result.variant, verdictCell(result),
      formatValue(base.median, unit), formatValue(candidate.median, unit, base.median),
      result.change !== null && [h("strong", "", formatChange(result.change)),
        h("div", "faint", formatInterval(result))],
      ruledOut(result) && [ruledOut(result), h("div", "faint",
        result.screened ? "by history" : pairs > 0 && counted(pairs, "pair"))],
      intervalPlot(result, reach)]);
  });
}

/** The least slowdown that its launches rule out, or "". @param {Result} result */
function ruledOut({ ruled_out, verdict }) {
  return ruled_out && verdict !== "regressed" ? formatBound(ruled_out) : "";
}

/** The "blocking" badge is left off a regressed result, where it goes without saying.
 * @param {Result} result */
function verdictCell({ verdict, blocking, screened, reason }) {
  return [badge(verdict), blocking && verdict !== "regressed" && [" ", badge("blocking")],
    (screened || reason) && h("div", "faint", prose(dotted(screened && "screened", reason)))];
}

/** @param {Mean} mean */
function meanCell(mean) {
  return [h("strong", "", formatChange(mean.change)), h("div", "faint", formatInterval(mean))];
}

/** @param {BatchReport["variants"]} variants */
function variantsSection(variants) {
  return variants.length > 0 && section("Variants, the best first",
    longTable("variants", ["Rank", "Variant", ">Geometric mean (above 0 is worse)", ">Regressed",
      ">Improved", ">Undecided", ">Failures"], variants, (one) => [
      variants.indexOf(one) + 1, h("strong", "", one.variant), meanCell(one),
      one.regressed, one.improved, one.undecided, one.failures]));
}

/** The table of geometric means, regressed ones first.
 * @param {BatchReport["summaries"]} summaries */
function meansSection(summaries) {
  const sorted = [...summaries].sort((a, b) => Number(!a.verdict) - Number(!b.verdict));
  return sorted.length > 0 && section("Geometric means",
    longTable("means", ["Group", "Target", ">Change (above 0 is worse)", "As a group"], sorted,
      (one) => [one.whole_target ? "all suites and groups" : dotted(one.suite, one.group),
        dotted(one.target, one.variant), meanCell(one),
        one.verdict ? badge(one.verdict)
          : h("span", "faint", one.tested ? "no slowdown found" : "not tested")]));
}

/** @param {BatchReport} report @param {string} wanted Part of a label, in any case. */
function resultsOf(report, wanted) {
  const { outcome, results, layout } = report;
  const [main, incidental] = [layout.main, layout.incidental].map((positions) => positions
    .map((i) => results[i])
    .filter(({ benchmark }) => benchmark.toLowerCase().includes(wanted.toLowerCase())));
  if (results.length === 0) {
    return outcome === "running"
      ? emptyState("No results yet", "Each job's results appear here as soon as it ends.")
      : emptyState("No results", "No job of this batch measured anything.");
  }
  if (main.length + incidental.length === 0) {
    return emptyState("No benchmark has that in its name", "Try fewer letters.");
  }
  return [
    main.length > 0 && resultsTable("results", report, main),
    incidental.length > 0 && fold("incidental",
      `Built-in measurements that do not gate (${incidental.length})`,
      resultsTable("built-in", report, incidental))];
}

/** Each counted launch as a mark, one side above the other.
 * @param {Result} result @param {boolean} inHistory */
function launchPlot({ benchmark, metric, variant, unit, base, candidate }, inHistory) {
  const values = [...base.values, ...candidate.values];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  /** @param {string} name @param {Side} side @param {number} look */
  const strip = (name, side, look) => side.values.length > 0 && [
    h("span", "faint", name),
    h("span", {
      class: `strip look${look}`, role: "img",
      "aria-label": side.values.map((value) => formatValue(value, unit, most)).join(", "),
    }, side.values.map((value) => h("i", {
      "--from": `${most > least ? 100 * (value - least) / (most - least) : 50}%`,
    })))];
  return h("article", "card padded",
    h("div", "spread", h("h3", "", dotted(benchmark, metric, variant)),
      inHistory && h("a", { href: historyLink(benchmark), class: "tight" }, "History")),
    h("div", "launches", strip("base", base, 0), strip("candidate", candidate, 1), h("span"),
      h("span", "spread faint", [least, most].map((end) =>
        h("span", "", formatValue(end, unit, most))))));
}
