"use strict";
// A chart of series over time. It is drawn only while it is near the screen.

/** Lines differ in shape and dash, and not only in colour.
 * @type {{sign: string, point: import("chart.js").PointStyle, dash: number[]}[]} */
const LINE_STYLES = [
  { sign: "●", point: "circle", dash: [] },
  { sign: "■", point: "rect", dash: [7, 3] },
  { sign: "▲", point: "triangle", dash: [2, 2] },
  { sign: "◆", point: "rectRot", dash: [9, 3, 2, 3] },
  { sign: "×", point: "crossRot", dash: [] },
  { sign: "+", point: "cross", dash: [7, 3] },
  { sign: "*", point: "star", dash: [2, 2] },
  { sign: "–", point: "line", dash: [13, 4] },
];
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

/** All that is known of a point. @param {Line} line @param {number} index Among those drawn. */
function describePoint({ series, start, name }, index) {
  const point = series.points[start + index];
  /** @param {{index: number}} event */
  const here = (event) => event.index === start + index;
  return [
    `${formatValue(point.value, series.unit)} · ${name}`,
    dotted(`${formatTime(point.time)} UTC`, shortCommit(point.commit), point.batch),
    dotted(point.machine, point.driver && `driver ${point.driver}`),
    ...series.changes.filter(here).map(({ change, cause }) =>
      `step ${change === null ? "from 0" : `of ${formatChange(change)}`}, ${describeCause(cause)}`),
    ...series.marks.filter(here).map(describeShift),
  ].filter(Boolean).map(printable);
}

class TimeChart {
  /** @param {string} title @param {Line[]} lines @param {Frame} frame */
  constructor(title, lines, { query, signal, stretch }) {
    this.lines = lines;
    this.stretch = stretch;
    this.fromZero = query.has("zero");
    /** @type {LineChart | null} */
    this.chart = null;
    /** @type {Set<number>} */
    this.hidden = new Set();
    /** The point that the arrow keys have selected.
     * @type {{datasetIndex: number, index: number} | null} */
    this.cursor = null;
    this.canvas = h("canvas", {
      tabindex: 0, role: "application",
      "aria-label": `Chart of ${title}. Arrow keys walk its points; its tables follow.`,
    });
    this.canvas.addEventListener("keydown", (event) => this.onKey(event));
    this.canvas.addEventListener("blur", () => this.moveTo(null));
    this.spoken = h("span", { class: "unseen", role: "status" });
    this.offScale = h("span", { class: "faint", hidden: true }, "Lone spikes run off the scale.");
    this.element = h("div", "", h("div", "plot", this.canvas), this.spoken,
      h("div", "legend", lines.map((line, i) => this.legendEntry(line, i)), this.offScale));

    const nearby = new IntersectionObserver(
      (seen) => this.setDrawn(seen[seen.length - 1].isIntersecting), { rootMargin: "200px" });
    nearby.observe(this.element);
    addEventListener("themechange", () => this.redraw(), { signal });
    signal.addEventListener("abort", () => {
      nearby.disconnect();
      this.setDrawn(false);
    });
  }

  /** @param {Line} line @param {number} i */
  legendEntry({ series, name, look }, i) {
    const entry = h("button", { class: `quiet look${look}`, "aria-pressed": "true" },
      h("span", { class: "sign", "aria-hidden": "true" }, LINE_STYLES[look].sign), name, " ",
      h("strong", "tight", formatValue(latestOf(series).value, series.unit)));
    entry.addEventListener("click", () => {
      if (!this.hidden.delete(i)) this.hidden.add(i);
      entry.setAttribute("aria-pressed", String(!this.hidden.has(i)));
      this.redraw();
    });
    return entry;
  }

  /** The lines that the reader has not hidden. */
  shownLines() {
    return this.lines.filter((_, i) => !this.hidden.has(i));
  }

  /** @param {boolean} drawn */
  setDrawn(drawn) {
    if (drawn === (this.chart !== null)) return;
    this.chart?.destroy();
    this.chart = drawn ? this.draw() : null;
    this.canvas.toggleAttribute("data-drawn", drawn);
  }

  redraw() {
    if (!this.chart) return;
    this.setDrawn(false);
    this.setDrawn(true);
  }

  /** @returns {LineChart} */
  draw() {
    const { points, unit } = this.lines[0].series;
    const base = baseScale(unit);
    const scale = scaleFor(medianOf(points.map(({ value }) => value)) * base.factor, base.unit);
    const factors = this.lines.map(({ series }) => baseScale(series.unit).factor * scale.factor);
    const size = Chart.defaults.font.size = chartTypeSize();
    const datasets = this.lines.map(({ series, start, look }, i) => ({
      data: timesOf(series).map((x, j) => ({ x, y: series.points[j].value * factors[i] }))
        .slice(start),
      hidden: this.hidden.has(i),
      borderColor: colour(`look${look}`), backgroundColor: colour(`look${look}`),
      borderWidth: size / 8, borderDash: this.lines.length > 1 ? LINE_STYLES[look].dash : [],
      borderJoinStyle: /** @type {const} */ ("round"),
      pointStyle: LINE_STYLES[look].point, pointHoverRadius: size / 2,
      pointRadius: size / (series.points.length - start > 60 ? 8 : 4),
    }));
    const times = datasets.flatMap(({ data }) => [data[0].x, data[data.length - 1].x]);
    const marks = new ChartMarks(this.lines, factors, this.stretch);
    const shown = [...datasets.keys()].filter((i) => !this.hidden.has(i));
    const values = valueRange(shown.map((i) => datasets[i].data.map(({ y }) => y)),
      shown.flatMap((i) => marks.bandEdges(i)));
    this.offScale.hidden = !values.clipped;
    return new Chart(this.canvas, {
      type: "line", data: { datasets }, plugins: [marks],
      options: {
        animation: false, parsing: false, maintainAspectRatio: false, locale: "en",
        layout: { padding: { top: 2.4 * size, right: 8 } },
        interaction: { mode: "nearest", intersect: false },
        onClick: (_event, [active]) => this.openBatch(active),
        scales: this.axes(Math.min(...times), Math.max(...times), values, scale.unit),
        plugins: {
          legend: { display: false },
          tooltip: { displayColors: false, callbacks: {
            title: ([item]) => describePoint(this.lines[item.datasetIndex], item.dataIndex)[0],
            label: (item) => describePoint(this.lines[item.datasetIndex], item.dataIndex).slice(1),
          } },
        },
      },
    });
  }

  /** @param {number} first @param {number} last
   * @param {ReturnType<typeof valueRange>} values @param {string} unit
   * @returns {import("chart.js").ChartOptions<"line">["scales"]} */
  axes(first, last, { low, high }, unit) {
    const room = (last - first) / 100 || DAY_MS;
    const [min, max] = [first - room, last + room];
    const times = timeTicks(min, max, Math.max(3, this.element.clientWidth / chartTypeSize() / 7));
    const color = colour("faint");
    return {
      x: {
        type: "linear", min, max, grid: { display: false, borderColor: colour("line") },
        afterBuildTicks: (axis) => void (axis.ticks = times.map(({ value }) => ({ value }))),
        ticks: { color, maxRotation: 0, callback: (_value, i) => times[i].label },
      },
      y: {
        afterDataLimits: (axis) => {
          if (!(low < high)) return; // Every line is hidden.
          [axis.min, axis.max] = [this.fromZero ? Math.min(0, low) : low, high];
        },
        beginAtZero: this.fromZero, grid: { color: colour("line"), drawBorder: false },
        title: { display: unit !== "", text: printable(unit.replace(/^us$/, "µs")), color },
        ticks: { color, maxTicksLimit: 6 },
      },
    };
  }

  /** @param {{datasetIndex: number, index: number} | null | undefined} at */
  openBatch(at) {
    if (!at || EXPORTED) return;
    const { series, start } = this.lines[at.datasetIndex];
    const { batch } = series.points[start + at.index];
    if (batch) location.hash = link(`batches/${batch}`);
  }

  /** @param {{datasetIndex: number, index: number} | null} cursor */
  moveTo(cursor) {
    this.cursor = cursor;
    const active = cursor ? [cursor] : [];
    this.chart?.setActiveElements(active);
    this.chart?.tooltip?.setActiveElements(active, { x: 0, y: 0 });
    this.chart?.update();
    fill(this.spoken, cursor && describePoint(this.lines[cursor.datasetIndex], cursor.index)
      .join(". "));
  }

  /** Left and right walk a line from its end, up and down change lines.
   * @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Enter") this.openBatch(this.cursor);
    const move = new Map([
      ["ArrowLeft", [0, -1]], ["ArrowRight", [0, 1]], ["ArrowUp", [-1, 0]], ["ArrowDown", [1, 0]],
      ["Home", [0, -1e9]], ["End", [0, 1e9]]]).get(event.key);
    const shown = [...this.lines.keys()].filter((i) => !this.hidden.has(i));
    if (!move || event.altKey || shown.length === 0) return;
    event.preventDefault();
    const row = this.cursor ? shown.indexOf(this.cursor.datasetIndex) + move[0] : 0;
    const datasetIndex = shown[(row + shown.length) % shown.length];
    const { series, start } = this.lines[datasetIndex];
    const count = series.points.length - start;
    const index = (this.cursor?.index ?? count) + move[1];
    this.moveTo({ datasetIndex, index: Math.max(0, Math.min(count - 1, index)) });
  }
}
