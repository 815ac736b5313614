"use strict";
// The cards that history's views are made of, and the list that loads them as they come near.

const CARDS_AT_ONCE = 6;
let chartsMade = 0;

/** Target, device and branch, without repeats: an import may use one name for all three.
 * @param {SeriesName} head */
function placeOf({ target, device_model, branch }) {
  return dotted(...new Set([target, device_model, branch]));
}

/** A name for each of `heads`, in as few words as tell them all apart. @param {Head[]} heads */
function namesOf(heads) {
  const telling = /** @type {const} */ (["target", "device_model", "branch"])
    .filter((field) => heads.some((other) => other[field] !== heads[0][field]));
  const labels = distinct(heads.map(({ benchmark }) => benchmark));
  const short = distinguishingParts(labels);
  const names = heads.map((head) =>
    dotted(labels.length > 1 && short[labels.indexOf(head.benchmark)],
      ...new Set(telling.map((field) => head[field]))) || placeOf(head));
  return new Set(names).size === names.length ? names : heads.map((head) =>
    dotted(labels.length > 1 && head.benchmark, `target ${head.target}`, head.device_model,
      head.branch && `branch ${head.branch}`, head.unit));
}

/** The labels less the words that they all have, if that still tells them apart.
 * @param {string[]} labels */
function distinguishingParts(labels) {
  const wordsOf = labels.map((label) => label.split(/(?<=[ _/])|(?= )/));
  const shared = new Set(wordsOf[0].filter((word) => wordsOf.every((all) => all.includes(word))));
  const short = wordsOf.map((words, i) => words.filter((word) => word === " " || !shared.has(word))
    .join("").replace(/\s+/g, " ").replace(/^ |[ ,_/]+$/g, "") || labels[i]);
  return new Set(short).size === labels.length ? short : labels;
}

/** @param {Head} head */
function describeMetric({ metric, better, suite }) {
  return dotted(metric, better && `${better} is better`, suite);
}

/** @param {Series} series */
function latestOf({ points }) {
  return points[points.length - 1];
}

/**
 * Sorts the trunk's series first, then those with most points in the period, then the most recent.
 * Each pull request is a branch, and these must not crowd out the others.
 * @param {Series[]} series @param {Frame} scope
 */
function byImportance(series, { since }) {
  /** @param {Series} one */
  const rank = (one) => [Number(["main", "master"].includes(one.branch)),
    one.points.length - startOf(one, since), Date.parse(latestOf(one).time)];
  return series.map((one) => ({ one, keys: rank(one) }))
    .sort((a, b) => b.keys.map((key, i) => key - a.keys[i]).find(Boolean) ?? 0)
    .map(({ one }) => one);
}

/**
 * The lines of a chart. If there are more series than styles, only the most important are drawn.
 * @param {Series[]} series @param {Frame} scope @param {(head: Head) => number} lookOf
 * @returns {Line[]}
 */
function linesOf(series, scope, lookOf) {
  const drawn = byImportance(series, scope).slice(0, LINE_STYLES.length);
  const names = namesOf(series);
  return series.filter((one) => drawn.includes(one)).map((one, i) => ({
    series: one, name: names[series.indexOf(one)], start: startOf(one, scope.since),
    look: lookOf(one) < 0 ? i : lookOf(one),
  }));
}

/** The steps and new drivers of the lines, newest first. @param {Line[]} lines */
function eventsOf(lines) {
  const events = lines.flatMap(({ series, start, name }) => [
    ...series.changes.map(({ index, change, cause, environment }) => ({ index, cell: [
      h("strong", "", formatChange(change)), " ", badge(senseOf(change, series.better)), " ",
      dotted(describeCause(cause), ...environment.map(describeShift))] })),
    ...series.marks.map((mark) => ({ index: mark.index, cell: describeShift(mark) })),
  ].filter(({ index }) => index >= start)
    .map(({ index, cell }) =>
      ({ point: series.points[index], at: timesOf(series)[index], name, cell })));
  return events.sort((a, b) => b.at - a.at);
}

/** @param {Point} point @returns {Child} */
function runOf({ batch, run }) {
  return batch ? batchLink(batch) : run;
}

/** A fold with the chart's data as tables. They are built when the fold is first opened.
 * @param {Line[]} lines */
function chartAsText(lines) {
  const key = `points ${++chartsMade}`;
  const details = fold("text", "Steps and points as tables", null);
  details.addEventListener("toggle", () => {
    const events = eventsOf(lines);
    const points = lines.flatMap((line) => line.series.points
      .map((point, i) => ({ line, point, at: timesOf(line.series)[i] })).slice(line.start))
      .reverse().sort((a, b) => b.at - a.at);
    details.append(h("div", { class: "scroll", tabindex: 0 },
      distinct(lines.flatMap(({ series }) => series.notes))
        .map((note) => h("p", "faint", sentence(note))),
      events.length > 0 && table(["Time (UTC)", "Line", "Commit", "Event"], events.map(
        ({ point, name, cell }) =>
          [formatTime(point.time), name, shortCommit(point.commit), cell])),
      longTable(key, ["Time (UTC)", "Line", "Commit", "Run", ">Value"], points,
        ({ line, point }) => [formatTime(point.time), line.name, shortCommit(point.commit),
          runOf(point), formatValue(point.value, line.series.unit)])));
  }, { once: true });
  return details;
}

/**
 * @param {string} title @param {Series[]} series @param {Frame} scope
 * @param {(head: Head) => number} lookOf Below 0 if any look will do. @param {Child} above
 */
function chartCard(title, series, scope, lookOf, above = null) {
  const lines = linesOf(series, scope, lookOf);
  const chart = new TimeChart(title, lines, scope);
  /** @param {string} format @param {() => void} click */
  const saver = (format, click) =>
    h("button", { class: "quiet", "aria-label": `Download ${title} as ${format}`, click }, format);
  return h("article", "chart card",
    h("div", "spread",
      h("div", "", h("h3", "", breakable(title)), h("p", "faint", describeMetric(series[0]))),
      h("span", "tight",
        saver("CSV", () => save(title, "csv", csvOf(pointRows(chart.shownLines()
          .map((line) => inPeriod(line.series, scope.since)))))),
        saver("PNG", () => savePicture(title, chart.shownLines(), chart.canvas)))),
    above, chart.element,
    series.length > lines.length && h("p", "faint", `${lines.length} of `
      + `${series.length} lines are drawn. Choose a target or a branch to see others.`),
    chartAsText(lines));
}

/** The relative change, or null if the reference is not above 0.
 * @param {Bar} bar @param {Bar} reference */
function changeFrom(bar, reference) {
  const [value, base] = [bar, reference].map((one) => one.value * baseScale(one.unit).factor);
  return base > 0 ? value / base - 1 : null;
}

/**
 * Bars from zero, each with its value and how it compares to the first.
 * @param {Bar[]} bars @param {string} referenceName @param {string | null} better
 */
function barRows(bars, referenceName, better) {
  const values = bars.map(({ value, unit }) => value * baseScale(unit).factor);
  const longest = Math.max(...values.map(Math.abs));
  /** @param {number} i */
  const compared = (i) => {
    if (i === 0) return bars.length > 1 && h("span", "faint", referenceName);
    const change = changeFrom(bars[i], bars[0]);
    if (change === null) return null;
    const sense = senseOf(change, better);
    return h("span", "", formatChange(change),
      sense !== "changed" && Math.abs(change) >= 0.00005 && h("span", "faint", ` ${sense}`));
  };
  return h("ul", "bars", bars.map(({ name, note, unit, look, href }, i) => h("li", `look${look}`,
    h("span", "label", h("span", "name", href ? h("a", { href }, name) : name), " ",
      h("span", "faint", note)),
    h("span", "track", h("i", { "--to": `${100 * Math.abs(values[i]) / (longest || 1)}%` })),
    h("strong", "", formatValue(values[i], baseScale(unit).unit, values[0])),
    h("span", "", compared(i)))));
}

/**
 * Loads a few cards at a time, for as long as the end of the list is near the screen.
 * @param {CardPlan[]} plans @param {Reading} reading @param {HTMLElement} ifEmpty
 */
async function cardList(plans, reading, ifEmpty) {
  const { signal } = reading;
  const list = h("div", "cards");
  const more = h("button", "more", "Show more");
  let next = 0;
  let loading = false;
  const load = async () => {
    if (loading || signal.aborted) return;
    loading = true;
    const some = plans.slice(next, next + CARDS_AT_ONCE);
    try {
      const all = await loadSeries(some.flatMap(({ entries }) => entries), reading);
      next += some.length;
      for (const { entries, make } of signal.aborted ? [] : some) {
        const series = seriesAmong(all, entries);
        list.append(...nodesOf(series.length > 0 && make(series)));
      }
    } finally {
      loading = false;
    }
    nearby.unobserve(more);
    more.hidden = next >= plans.length;
    if (!more.hidden) nearby.observe(more);
    else if (!list.hasChildNodes()) list.append(ifEmpty);
  };
  const loadMore = () => load().then(() => showProblem(more, signal, null), (error) =>
    showProblem(more, signal, [sentence(error), ' "Show more" tries again.']));
  const nearby = new IntersectionObserver((seen) => {
    if (seen.some((one) => one.isIntersecting)) loadMore();
  }, { rootMargin: "400px" });
  signal.addEventListener("abort", () => nearby.disconnect());
  more.addEventListener("click", loadMore);
  if (plans.length === 0) return ifEmpty;
  await load();
  return h("div", "", list, more);
}
