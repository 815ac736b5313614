"use strict";

/** Families of units. Each unit is `step` times the one before it. */
const LADDERS = [
  { step: 1000, units: ["ns", "us", "ms", "s"] },
  { step: 1024, units: ["B", "KiB", "MiB", "GiB", "TiB"] },
  { step: 1000, units: ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"] },
  { step: 1000, units: ["FLOPS", "kFLOPS", "MFLOPS", "GFLOPS", "TFLOPS"] },
];
const DAY_MS = 86400e3;

/** The smallest unit in the family of `unit`, and the factor that converts to it.
 * @param {string} unit @returns {Scale} */
function baseScale(unit) {
  const ladder = LADDERS.find(({ units }) => units.includes(unit));
  if (!ladder) return { unit, factor: 1 };
  return { unit: ladder.units[0], factor: ladder.step ** ladder.units.indexOf(unit) };
}

/** The unit in which `like` reads best. @param {number} like @param {string} unit */
function scaleFor(like, unit) {
  const ladder = LADDERS.find(({ units }) => units.includes(unit));
  if (!ladder || like === 0) return { unit, factor: 1 };
  const given = ladder.units.indexOf(unit);
  const steps = Math.floor(Math.log(Math.abs(like) * 1.00005) / Math.log(ladder.step));
  const best = Math.max(0, Math.min(ladder.units.length - 1, given + steps));
  return { unit: ladder.units[best], factor: ladder.step ** (given - best) };
}

/** Four significant digits, and whole numbers in full. @param {number} value */
function formatNumber(value) {
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e15) return Math.round(value).toLocaleString("en");
  // A change of units leaves an error in the last bits, which must not decide the rounding.
  return String(Number(Number(value.toPrecision(12)).toPrecision(4)));
}

/** @param {number | null} value @param {string} unit @param {number | null} like */
function formatValue(value, unit, like = value) {
  if (value === null) return "";
  const scale = scaleFor(like ?? value, unit);
  return `${formatNumber(value * scale.factor)} ${scale.unit.replace(/^us$/, "µs")}`.trim();
}

/** "4.00%", "12.5%", "250%". @param {number} fraction */
function formatPercent(fraction) {
  const size = Math.abs(100 * fraction);
  const digits = size < 9.995 ? 2 : size < 99.95 ? 1 : 0;
  return (size >= 1e9 ? size.toPrecision(3) : size.toFixed(digits)) + "%";
}

/** Rounded up, as in the reports: "4%", "0.5%". @param {number} fraction */
function formatBound(fraction) {
  const steps = fraction < 0.01 ? 1000 : 100;
  return `${Math.ceil(fraction * steps - 1e-6) / (steps / 100) + 0}%`;
}

/** @param {{low: number | null, high: number | null}} interval */
function formatInterval({ low, high }) {
  return low === null || high === null ? "" : `${formatChange(low)} to ${formatChange(high)}`;
}

/** @param {number | null} change */
function formatChange(change) {
  return change === null ? "" : (change <= -0.00005 ? "−" : "+") + formatPercent(change);
}

/** @param {number} seconds */
function formatSeconds(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** "2025-08-04 01:59", in UTC as everywhere in Samerig. @param {string | null} time */
function formatTime(time) {
  return time === null ? "" : time.slice(0, 16).replace("T", " ");
}

/** The time since `time`, such as "3 days". An exported site counts up to its export.
 * @param {string} time */
function formatAge(time) {
  const hours = ((EXPORTED ? Date.parse(EXPORTED.time) : Date.now()) - Date.parse(time)) / 3600e3;
  if (hours < 1) return "under an hour";
  return hours < 48 ? counted(Math.floor(hours), "hour") : counted(Math.floor(hours / 24), "day");
}

/** @param {string | null} commit */
function shortCommit(commit) {
  return (commit ?? "").replace(/^([0-9a-f]{10})[0-9a-f]+$/, "$1");
}

/** NVIDIA's UUIDs are random, so their start tells them apart. @param {string} id */
function shortDevice(id) {
  return id.replace(/^(GPU-[0-9a-f]{8})-[0-9a-f-]{27}$/, "$1");
}

/** @param {number} count @param {string} noun @param {string} plural */
function counted(count, noun, plural = noun + "s") {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** The first few names, and how many more there are. @param {string[]} names */
function someOf(names, count = names.length) {
  return names.slice(0, 4).join(", ") + (count > 4 ? ` and ${count - 4} more` : "");
}

/** Joins the parts that are not empty with dots.
 * @param {(string | null | false | undefined)[]} parts */
function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {string[]} words */
function shellLine(words) {
  return words
    .map((word) => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)
    .join(" ");
}

/** @param {Shift} shift */
function describeShift({ field, before, after }) {
  return field === "workload" ? "another command, environment, suite file or input"
    : `${field} ${before} → ${after}`;
}

/** @param {string} cause */
function describeCause(cause) {
  return cause === "unknown" ? "of unknown cause" : `put down to the ${cause}`;
}

/**
 * Whether a change is for the better or the worse; "changed" where no direction is known.
 * @param {number | null} change @param {string | null} better
 */
function senseOf(change, better) {
  if (!change || better === null) return "changed";
  return (change < 0) === (better === "lower") ? "better" : "worse";
}

/** @param {number[]} values At least one. */
function medianOf(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
