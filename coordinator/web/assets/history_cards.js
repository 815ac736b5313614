"use strict";
// The cards that history's views are made of, and the list that loads them as they come near.

const CARDS_AT_ONCE = 6;

/** The first point of the period. @param {Series} series @param {number} since */
function startOf({ points }, since) {
  const start = points.findIndex(({ time }) => Date.parse(time) >= since);
  return start < 0 ? points.length : start;
}

/** An import may give its one name to all three. @param {Head} head */
function placeOf({ target, device_model, branch }) {
  return dotted(...new Set([target, device_model, branch]));
}

/** What tells `head` from the rest of `heads`, in as few words as do. @param {Head} head
 * @param {Head[]} heads */
function nameAmong(head, heads) {
  const fields = /** @type {const} */ (["target", "device_model", "branch"]);
  const telling = fields.filter((field) => heads.some((other) => other[field] !== head[field]));
  const labels = distinct(heads.map(({ benchmark }) => benchmark));
  return dotted(labels.length > 1 && telltale(head.benchmark, labels),
    ...new Set(telling.map((field) => head[field]))) || placeOf(head);
}

/** `label`, less the words that all of `labels` have. @param {string} label
 * @param {string[]} labels */
function telltale(label, labels) {
  const wordsOf = labels.map((other) => other.split(/(?<=[ _/])|(?= )/));
  /** @param {string} word */
  const shared = (word) => wordsOf.every((words) => words.includes(word));
  const own = wordsOf[labels.indexOf(label)].filter((word) => word === " " || !shared(word));
  return own.join("").replace(/\s+/g, " ").replace(/^ |[ ,_/]+$/g, "") || label;
}

/** @param {Head} head */
function describeMetric({ metric, better, suite }) {
  return dotted(metric, better && `${better} is better`, suite);
}

/**
 * The trunk's first, then the longest in the period, then the latest: each pull request is a
 * branch, and must not crowd out the others.
 * @param {Series[]} series @param {Scope} scope
 */
function byImportance(series, { since }) {
  /** @param {Series} one */
  const rank = (one) => [Number(["main", "master"].includes(one.branch)),
    one.points.length - startOf(one, since), Date.parse(one.points[one.points.length - 1].time)];
  return series.map((one) => ({ one, keys: rank(one) }))
    .sort((a, b) => b.keys.map((key, i) => key - a.keys[i]).find(Boolean) ?? 0)
    .map(({ one }) => one);
}

/**
 * Where there are more series than looks, the most important are drawn.
 * @param {Series[]} series @param {Scope} scope @param {(head: Head) => number} lookOf
 * @returns {Line[]}
 */
function linesOf(series, scope, lookOf) {
  const drawn = byImportance(series, scope).slice(0, LOOKS.length);
  return series.filter((one) => drawn.includes(one)).map((one, i) => ({
    series: one, name: nameAmong(one, series), start: startOf(one, scope.since),
    look: lookOf(one) < 0 ? i : lookOf(one),
  }));
}

/** The steps and new drivers of the lines, newest first. @param {Line[]} lines */
function eventsOf(lines) {
  const events = lines.flatMap(({ series, start, name }) => [
    ...series.changes.map(({ index, change, environment }) => ({ index, cell: [
      h("strong", "", formatChange(change)), " ", badge(senseOf(change, series.better)), " ",
      environment.map(describeShift).join("; ")] })),
    ...series.marks.map((mark) => ({ index: mark.index, cell: describeShift(mark) })),
  ].filter(({ index }) => index >= start)
    .map(({ index, cell }) => ({ point: series.points[index], name, cell })));
  return events.sort((a, b) => b.point.time.localeCompare(a.point.time));
}

/** @param {Point} point @returns {Child} */
function runOf({ batch, run }) {
  return batch && !EXPORTED ? batchLink(batch) : batch ?? run;
}

/** All that the chart shows, as text. It is made when it is opened. @param {Line[]} lines */
function chartAsText(lines) {
  const details = fold("text", "Steps and points as tables", null);
  details.addEventListener("toggle", () => {
    const events = eventsOf(lines);
    const points = lines
      .flatMap((line) => line.series.points.slice(line.start).map((point) => ({ line, point })))
      .sort((a, b) => b.point.time.localeCompare(a.point.time));
    details.append(h("div", { class: "scroll", tabindex: 0 },
      distinct(lines.flatMap(({ series }) => series.notes)).map((note) => h("p", "faint", note)),
      events.length > 0 && table(["Time (UTC)", "Line", "Commit", "Event"], events.map(
        ({ point, name, cell }) =>
          [formatTime(point.time), name, shortCommit(point.commit), cell])),
      longTable("points", ["Time (UTC)", "Line", "Commit", "Run", ">Value"], points,
        ({ line, point }) => [formatTime(point.time), line.name, shortCommit(point.commit),
          runOf(point), formatValue(point.value, line.series.unit)])));
  }, { once: true });
  return details;
}

/**
 * @param {string} title @param {Series[]} series @param {Scope} scope
 * @param {(head: Head) => number} lookOf Below 0 for any. @param {Child} above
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
      h("span", "tight", saver("CSV", () => save(title, "csv", csvOf(series, scope.since))),
        saver("PNG", () => savePicture(title, lines, chart.canvas)))),
    above, chart.element,
    series.length > lines.length && h("p", "faint", `${lines.length} of `
      + `${series.length} lines are drawn. Choose a target or a branch to see others.`),
    chartAsText(lines));
}

/**
 * Bars from zero, each with its value and how it compares to `bars[reference]`.
 * @param {Bar[]} bars @param {number} reference @param {string} referenceName
 * @param {string | null} better
 */
function barRows(bars, reference, referenceName, better) {
  const values = bars.map(({ value, unit }) => value * baseScale(unit).factor);
  const longest = Math.max(...values.map(Math.abs));
  /** @param {number} i */
  const compared = (i) => {
    if (i === reference) return bars.length > 1 && h("span", "faint", referenceName);
    const change = values[i] / values[reference] - 1;
    if (!Number.isFinite(change) || values[reference] < 0) return null;
    const sense = senseOf(change, better);
    return h("span", "", formatChange(change),
      sense !== "changed" && Math.abs(change) >= 0.00005 && h("span", "faint", ` ${sense}`));
  };
  return h("ul", "bars", bars.map(({ name, unit, look, href }, i) => h("li", `look${look}`,
    h("span", "name", href ? h("a", { href }, name) : name),
    h("span", "track", h("i", { "--to": `${100 * Math.abs(values[i]) / (longest || 1)}%` })),
    h("strong", "", formatValue(values[i], baseScale(unit).unit, values[reference])),
    h("span", "", compared(i)))));
}

/**
 * Loads a few cards at a time, for as long as the end of the list is near the screen.
 * @param {CardPlan[]} plans @param {AbortSignal} signal @param {HTMLElement} ifEmpty
 */
async function cardList(plans, signal, ifEmpty) {
  const list = h("div", "cards");
  const more = h("button", "more", "Show more");
  let next = 0;
  let loading = false;
  const load = async () => {
    if (loading || signal.aborted) return;
    loading = true;
    const some = plans.slice(next, next + CARDS_AT_ONCE);
    try {
      const all = await loadSeries(some.flatMap(({ entries }) => entries), signal);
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
  const loadMore = () => load().then(() => showTrouble(""), (error) => {
    if (!signal.aborted) showTrouble(`No more could be loaded; "Show more" tries again. ${error}`);
  });
  const nearby = new IntersectionObserver((seen) => {
    if (seen.some((one) => one.isIntersecting)) loadMore();
  }, { rootMargin: "400px" });
  signal.addEventListener("abort", () => nearby.disconnect());
  more.addEventListener("click", loadMore);
  if (plans.length === 0) return ifEmpty;
  await load();
  return h("div", "", list, more);
}
