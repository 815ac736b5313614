"use strict";
// Downloads hold what the page shows.

/** Text that a spreadsheet would take for a formula gets a quote before it.
 * @param {string | number | null} value */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = printable(value).replace(/^(?=\s*[=+\-@]|\t)/, "'");
  return /[",;\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Row[]} rows All with the same fields. */
function csvOf(rows) {
  const lines = [Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row).map(csvCell))];
  return new Blob(lines.map((cells) => cells.join(",") + "\r\n"), { type: "text/csv" });
}

/** @param {Head} head @returns {Row} */
function headRow({ benchmark, metric, unit, suite, target, device_model, branch }) {
  return { benchmark, metric, unit, suite, target, device_model, branch };
}

/** @param {Head} head @param {Point} point @returns {Row} */
function pointRow(head, { time, value, commit, machine, driver, batch, run, commit_time }) {
  return { ...headRow(head), time, value, commit, machine, driver, batch, run, commit_time };
}

/** @param {Series[]} series */
function pointRows(series) {
  return series.flatMap((one) => one.points.map((point) => pointRow(one, point)));
}

/** The part of a series that is in the period. If points are cut off, `median` and `spread` are
 * null, since they describe the whole series.
 * @param {Series} series @param {number} since @returns {Series} */
function inPeriod(series, since) {
  const start = startOf(series, since);
  /** @template {{index: number}} T @param {T[]} events */
  const crop = (events) => events.filter(({ index }) => index >= start)
    .map((event) => ({ ...event, index: event.index - start }));
  return start === 0 ? series : {
    ...series, points: series.points.slice(start), changes: crop(series.changes),
    marks: crop(series.marks), count: series.points.length - start, median: null, spread: null,
  };
}

/** @param {string} stem @param {Scope} scope @param {() => Promise<Series[]>} load
 * @returns {Download} */
function seriesDownload(stem, { since }, load) {
  const read = async () => {
    const series = (await load()).map((one) => inPeriod(one, since));
    return { rows: pointRows(series), json: { series } };
  };
  return { stem, read };
}

/** @param {string} stem @param {string} extension @param {Blob} blob */
function save(stem, extension, blob) {
  const href = URL.createObjectURL(blob);
  const name =
    [site.project, stem].filter(Boolean).join("-").replace(/[^\w-]+/g, "_").slice(0, 80);
  h("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

/** @param {Download} download @param {AbortSignal} signal */
function downloadButtons({ stem, read }, signal) {
  return ["csv", "json"].map((format) => {
    const button = h("button", {}, `Download ${format.toUpperCase()}`);
    button.addEventListener("click", async () => {
      button.disabled = true;
      showProblem(button, signal, null);
      try {
        const { rows, json } = await read();
        signal.throwIfAborted();
        save(stem, format, format === "csv" ? csvOf(rows)
          : new Blob([JSON.stringify(json)], { type: "application/json" }));
      } catch (error) {
        showProblem(button, signal, ["The download failed. ", sentence(error)]);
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
  const legend = lines.map(({ look, name }) => `${LINE_STYLES[look].sign} ${name}`);
  [title, ...legend].forEach((text, i) => {
    pen.fillStyle = colour(i === 0 ? "text" : `look${lines[i - 1].look}`);
    pen.fillText(printable(text), pad, pad + row * (i + 0.5), chart.clientWidth);
  });
  picture.toBlob((blob) => blob && save(title, "png", blob));
}
