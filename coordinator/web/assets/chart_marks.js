"use strict";
// What is drawn on a chart besides its lines: noise bands, steps and changes of the environment.

/** Makes a median absolute deviation estimate a standard deviation. */
const MAD_SCALE = 1.4826;
const BAND_DEVIATIONS = 2;
const FEWEST_IN_BAND = 4;
const FEWEST_TO_CLIP = 10;
/** The value axis spans at least this much of the values, so that a quiet series looks quiet. */
const LEAST_SPAN = 0.02;
const MONTH_MS = 30.44 * DAY_MS;
const TICK_STEPS_MS = [
  ...[1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600].map((seconds) => seconds * 1e3),
  ...[1, 2, 7, 14].map((days) => days * DAY_MS),
  ...[1, 2, 3, 6, 12, 24, 120, 1200].map((months) => months * MONTH_MS)];

/** @param {string} name Of a variable in base.css. */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** The font size of charts, in pixels. It follows the page's, which grows on a wall display. */
function chartTypeSize() {
  return Math.round(0.86 * parseFloat(getComputedStyle(document.documentElement).fontSize));
}

/**
 * For each stretch between steps, the band around its median in which values normally fall.
 * @param {Series} series @returns {{first: number, last: number, low: number, high: number}[]}
 */
function noiseBands({ points, changes }) {
  const edges = [0, ...changes.map(({ index }) => index), points.length];
  return edges.slice(1).flatMap((end, i) => {
    const values = points.slice(edges[i], end).map(({ value }) => value);
    if (values.length < FEWEST_IN_BAND) return [];
    const middle = medianOf(values);
    const reach = BAND_DEVIATIONS * MAD_SCALE * medianOf(values.map((v) => Math.abs(v - middle)));
    return { first: edges[i], last: end - 1, low: middle - reach, high: middle + reach };
  });
}

/**
 * The range of the value axis. One wild run would flatten every line, so where lone spikes make
 * the range several times wider, they are left off the scale. A line's latest value never is.
 * @param {number[][]} lines @param {number[]} edges Of the noise bands.
 * @returns {{low: number, high: number, clipped: boolean}}
 */
function valueRange(lines, edges) {
  /** @param {number[]} values */
  const range = (values) => values.reduce(({ low, high }, value) => ({
    low: Math.min(low, value), high: Math.max(high, value),
  }), { low: Infinity, high: -Infinity });
  const steady = range(lines.flatMap((values) => values.map((value, i) =>
    values.length < FEWEST_TO_CLIP || i === values.length - 1 ? value
      : medianOf(values.slice(Math.max(0, i - 2), i + 3)))));
  const room = 3 * Math.max(steady.high - steady.low, Math.abs(steady.high) / 4);
  const all = lines.flat();
  const kept = all.filter((value) => value >= steady.low - room && value <= steady.high + room);
  const { low, high } = range([...kept, ...edges]);
  const span = high - low;
  const gap = Math.max(span / 20, (LEAST_SPAN * Math.abs(high) - span) / 2) || 1;
  const floor = all.some((value) => value < 0) ? -Infinity : 0;
  return { low: Math.max(floor, low - gap), high: high + gap, clipped: kept.length < all.length };
}

/** The day as a prefix for a tick's label, such as "Aug 4, ". @param {number} time */
function dayOf(time) {
  return new Date(time).toLocaleString("en-US", { timeZone: "UTC", day: "numeric", month: "short" })
    + ", ";
}

/** Round times in UTC, with their texts. @param {number} from @param {number} to
 * @param {number} most @returns {{value: number, label: string}[]} */
function timeTicks(from, to, most) {
  const step = TICK_STEPS_MS.find((ms) => (to - from) / ms <= most) ?? to - from;
  const months = Math.round(step / MONTH_MS);
  const format = new Intl.DateTimeFormat("en-US", { timeZone: "UTC", hourCycle: "h23", ...(
    months > 0 ? { month: "short", year: "numeric" }
      : step >= DAY_MS ? { day: "numeric", month: "short" }
        : { timeStyle: step >= 60e3 ? "short" : "medium" }) });
  const ticks = [];
  for (let i = Math.floor(from / step) - 1; i <= to / step + 1; ++i) {
    const value = months > 0 ? Date.UTC(1970, i * months) : i * step;
    if (value >= from && value <= to) ticks.push({ value, label: format.format(value) });
  }
  if (step < DAY_MS && ticks.length > 0) ticks[0].label = dayOf(ticks[0].value) + ticks[0].label;
  return ticks;
}

/** Draws under and over the lines of one chart. */
class ChartMarks {
  /** @param {Line[]} lines @param {number[]} factors From each line's unit to the axis's.
   * @param {Stretch} [stretch] */
  constructor(lines, factors, stretch) {
    this.stretch = stretch;
    this.id = "marks";
    this.lines = lines;
    this.factors = factors;
    this.bands = lines.map(({ series }) => noiseBands(series));
  }

  /** The edges of a line's noise bands that reach into the period, in the axis's unit.
   * @param {number} line */
  bandEdges(line) {
    return this.bands[line].filter(({ last }) => last >= this.lines[line].start)
      .flatMap(({ low, high }) => [low * this.factors[line], high * this.factors[line]]);
  }

  /** Tints the time for which a regression was open, and labels its good, bad and fixed points.
   * @param {LineChart} chart @param {Stretch} stretch */
  drawStretch({ ctx: pen, chartArea: area, scales }, { from, to, ends }) {
    const left = scales.x.getPixelForValue(from);
    const right = to === null ? area.right : scales.x.getPixelForValue(to);
    pen.fillStyle = colour("bad");
    pen.globalAlpha = 0.08;
    pen.fillRect(left, area.top, right - left, area.height);
    pen.globalAlpha = 1;
    const size = chartTypeSize();
    pen.font = `600 ${size}px ${Chart.defaults.font.family}`;
    for (const { name, index, tone } of ends) {
      const { series } = this.lines[0];
      const x = scales.x.getPixelForValue(timesOf(series)[index]);
      const y = scales.y.getPixelForValue(series.points[index].value * this.factors[0]);
      pen.strokeStyle = pen.fillStyle = colour(tone);
      pen.lineWidth = 2;
      pen.beginPath();
      pen.arc(x, y, 0.55 * size, 0, 2 * Math.PI);
      pen.stroke();
      // The line comes in steeply from the last good point, so that one is named on its left.
      const { width } = pen.measureText(name);
      const beside = name === "good" ? x - width - size / 2 : x + size / 2;
      const inward = y < area.top + area.height / 2 ? 1.6 * size : -0.8 * size;
      pen.fillText(name, Math.max(area.left, Math.min(beside, area.right - width)), y + inward);
    }
    pen.lineWidth = 1;
  }

  /** @param {LineChart} chart */
  beforeDatasetsDraw(chart) {
    const { ctx: pen, chartArea: area, scales } = chart;
    pen.save();
    pen.beginPath();
    pen.rect(area.left, area.top, area.width, area.height);
    pen.clip();
    if (this.stretch) this.drawStretch(chart, this.stretch);
    this.lines.forEach(({ series, look }, i) => {
      if (!chart.isDatasetVisible(i)) return;
      /** @param {number} index */
      const x = (index) => scales.x.getPixelForValue(timesOf(series)[index]);
      pen.globalAlpha = 0.16;
      pen.fillStyle = colour(`look${look}`);
      for (const { first, last, low, high } of this.bands[i]) {
        const [top, bottom] = [high, low]
          .map((v) => scales.y.getPixelForValue(v * this.factors[i]));
        pen.fillRect(x(first), top, x(last) - x(first), bottom - top);
      }
      pen.globalAlpha = 0.8;
      pen.strokeStyle = colour("faint");
      pen.setLineDash([2, 3]);
      pen.beginPath();
      for (const { index } of series.marks) {
        pen.moveTo(x(index), area.top);
        pen.lineTo(x(index), area.bottom);
      }
      pen.stroke();
    });
    pen.restore();
  }

  /** Draws a sign above each step, and its size where there is room. Larger steps go first.
   * @param {LineChart} chart */
  afterDatasetsDraw(chart) {
    const { ctx: pen, chartArea: area, scales } = chart;
    const steps = this.lines.flatMap(({ series, start, look }, i) => series.changes
      .filter(({ index }) => index >= start && chart.isDatasetVisible(i))
      .map(({ index, change }) => ({
        look, change, x: scales.x.getPixelForValue(timesOf(series)[index]),
      }))).sort((a, b) => Math.abs(b.change ?? 0) - Math.abs(a.change ?? 0));
    /** @type {number[]} */
    const labelled = [];
    pen.save();
    const size = chartTypeSize();
    pen.font = `600 ${size}px ${Chart.defaults.font.family}`;
    pen.textAlign = "center";
    for (const { look, change, x } of steps) {
      pen.fillStyle = colour(`look${look}`);
      pen.globalAlpha = 0.35;
      pen.fillRect(x - 0.5, area.top, 1, area.height);
      pen.globalAlpha = 1;
      pen.fillText((change ?? 0) < 0 ? "▼" : "▲", x, area.top - 1);
      const place = Math.min(x, chart.width - 2.2 * size);
      if (labelled.some((other) => Math.abs(other - place) < 4.4 * size)) continue;
      labelled.push(place);
      pen.fillStyle = colour("text");
      pen.fillText(formatChange(change), place, area.top - size - 2);
    }
    pen.restore();
  }
}
