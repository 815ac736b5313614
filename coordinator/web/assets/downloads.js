"use strict";

const CSV_HEAD = /** @type {const} */ (
  ["benchmark", "metric", "unit", "suite", "target", "device_model", "branch"]);
const CSV_POINT = /** @type {const} */ (
  ["time", "value", "commit", "machine", "driver", "batch", "run"]);

/** Text that a spreadsheet would take for a formula gets a quote before it.
 * @param {string | number | null} value */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = printable(value).replace(/^(?=\s*[=+\-@]|\t)/, "'");
  return /[",;\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A row for each point. @param {Series[]} series @param {number} since */
function csvOf(series, since) {
  const rows = series.flatMap((one) => one.points.slice(startOf(one, since)).map((point) =>
    [...CSV_HEAD.map((name) => one[name]), ...CSV_POINT.map((name) => point[name])].map(csvCell)));
  const lines = [[...CSV_HEAD, ...CSV_POINT], ...rows].map((row) => row.join(",") + "\r\n");
  return new Blob(lines, { type: "text/csv" });
}

/** @param {string} stem @param {string} extension @param {Blob} blob */
function save(stem, extension, blob) {
  const href = URL.createObjectURL(blob);
  const name = stem.replace(/[^\w-]+/g, "_").slice(0, 80);
  h("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

/** All that passes the filters. JSON has whole series, since its changes count from their start.
 * @param {Scope} scope */
function downloadButtons({ entries, signal, since }) {
  return ["csv", "json"].map((format) => {
    const button = h("button", {}, `Download ${format.toUpperCase()}`);
    button.addEventListener("click", async () => {
      button.disabled = true;
      try {
        const series = await loadSeries(entries, signal);
        save("history", format, format === "csv" ? csvOf(series, since)
          : new Blob([JSON.stringify({ series })], { type: "application/json" }));
      } catch (error) {
        if (!signal.aborted) showTrouble(`The download failed. ${error}`);
      }
      button.disabled = false;
    });
    return button;
  });
}

/**
 * The chart as a picture, with the title and legend that the page draws around it.
 * @param {string} title @param {Line[]} lines @param {HTMLCanvasElement} chart
 */
function savePicture(title, lines, chart) {
  const ratio = chart.width / chart.clientWidth;
  const [pad, row] = [16, 20];
  const top = pad + row * (1 + lines.length);
  const picture = h("canvas", {
    width: chart.width + 2 * pad * ratio, height: chart.height + (top + pad) * ratio,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (picture.getContext("2d"));
  pen.fillStyle = colour("surface");
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.drawImage(chart, pad * ratio, top * ratio);
  pen.scale(ratio, ratio);
  pen.font = `13px ${Chart.defaults.font.family}`;
  [title, ...lines.map(({ look, name }) => `${LOOKS[look].sign} ${name}`)].forEach((text, i) => {
    pen.fillStyle = colour(i === 0 ? "text" : `look${lines[i - 1].look}`);
    pen.fillText(printable(text), pad, pad + row * (i + 0.5), chart.clientWidth);
  });
  picture.toBlob((blob) => blob && save(title, "png", blob));
}
