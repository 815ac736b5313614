"use strict";
// One job of a batch: its results and launches, its profiles and files, and its log.

const MOST_LAUNCH_PLOTS = 24;

/** @param {string} batch @param {string} tree @param {AbortSignal} signal */
async function artifactsOf(batch, tree, signal) {
  const folder = `batches/${batch}/artifacts/${tree}`;
  /** @type {{artifacts: Artifact[]}} */
  const { artifacts } = await ask(folder, signal);
  /** @param {string} path */
  const urlOf = (path) => `api/${folder}/${path.split("/").map(encodeURIComponent).join("/")}`;
  /** @param {string} path @param {Child} content */
  const opener = (path, content) => h("a", { href: urlOf(path), target: "_blank" }, content);
  // As an image, an SVG runs no script.
  const pictures = artifacts.filter(({ path, served }) => served && /\.(svg|png|jpg)$/i.test(path));
  return [
    pictures.slice(0, 8).map(({ path }) => h("figure", "card padded", h("figcaption", "", path),
      opener(path, h("img", { src: urlOf(path), alt: `The picture ${path}`, loading: "lazy" })))),
    longTable("files", ["File", ">Size"], artifacts, ({ path, bytes, served }) => [
      served ? opener(path, path)
        : [path, prose(` (too large; use \`samerig artifacts ${batch}\`)`)],
      formatValue(bytes, "B")])];
}

/** Follows the end of the log, unless the reader has scrolled up or selected some of it.
 * @param {HTMLElement} pane @param {Log[]} logs */
function showLogs(pane, logs) {
  const following = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 8
    && !hasSelection(pane);
  refill(pane, logs.length === 0 ? "No output yet." : logs.map((log) => [
    logs.length > 1 && h("b", "", `Attempt ${log.attempt}\n`),
    log.omitted_bytes > 0 && h("b", "", `The first ${formatValue(log.omitted_bytes, "B")} `,
      prose("are left out; `samerig logs` prints all.\n")),
    h("span", "", log.text)]));
  if (following) pane.scrollTop = pane.scrollHeight;
}

/** @param {BatchReport} report @param {Job} job */
function jobOverview(report, job) {
  const { batch, results, failures } = report;
  /** @param {JobName} one */
  const own = (one) =>
    one.job === job.job && one.target === job.target && (one.suite ?? job.suite) === job.suite;
  const remembered = report.purpose === null && report.excluded === null;
  /** @param {Result} one */
  const plot = (one) =>
    launchPlot(one, remembered && !one.variant && (one.gates || !one.built_in));
  const measured = results.filter(own).sort((a, b) => Number(b.gates) - Number(a.gates));
  const plotted = measured.filter(({ candidate }) => candidate.values.length > 0);
  const { fingerprint } = job;
  return [
    h("p", "crumb", h("a", { href: link(`batches/${batch}`) }, `← Batch ${batch}`)),
    pageTitle(job.job, jobBadge(report, job)),
    h("div", "verdict card", facts([
      ["Target", job.target], ["Machine", job.machine],
      ["Device", dotted(fingerprint?.device_model, job.devices.join(", "))],
      ["Driver", fingerprint?.driver], ["Clocks", fingerprint?.clocks],
      ["Kernel", fingerprint?.kernel], ["On cores", fingerprint?.cores],
      ["Isolation", fingerprint && isolationOf(fingerprint)], ["Launches", job.launches],
      ["Machine time", job.seconds > 0 && formatSeconds(job.seconds)]]),
    job.retries.map((reason, i) => h("p", "", `Attempt ${i + 1} was given up: `, prose(reason)))),
    failures.some(own) && section("Failures",
      failures.filter(own).map((failure) => causeCard(batch, [failure]))),
    measured.length > 0 && section("Results",
      resultsTable("results", { batch, targets: [job.target] }, measured)),
    profileSection(batch, report.profiles.filter(own)),
    plotted.length > 0 && section(
      plotted.length > MOST_LAUNCH_PLOTS ? `Launches of the first ${MOST_LAUNCH_PLOTS}`
        : "Launches",
      h("div", "machines", plotted.slice(0, MOST_LAUNCH_PLOTS).map(plot)))];
}

/** @param {Visit} visit */
function showJob(visit) {
  const { main, query, signal } = visit;
  const [overview, files] = [h("div"), h("div")];
  const pane = h("pre", { class: "log card", tabindex: 0, role: "log", "aria-label": "Log" });
  let listed = false;
  /** Shows a refusal inside `parent` only, since `gc` may have removed just the logs and files.
   * @param {HTMLElement} parent */
  const explainIn = (parent) => (/** @type {unknown} */ error) => {
    if (!(error instanceof Refusal)) throw error;
    refill(parent, sentence(error));
  };
  return followBatch(visit, async (report) => {
    const job = report.jobs.find((one) =>
      one.job === query.get("job") && one.target === (query.get("target") ?? one.target)
      && one.suite === (query.get("suite") ?? one.suite));
    if (!job) throw new Refusal(`${report.batch} has no such job`);
    if (!overview.isConnected) {
      fill(main, overview, section("Files", files), section("Log", pane));
      fill(files, h("p", "faint",
        prose("None. They come from `--profile`, and a suite's key `artifacts`.")));
    }
    refill(overview, jobOverview(report, job));
    if (job.artifacts && !listed) {
      await artifactsOf(report.batch, job.artifacts, signal)
        .then((list) => fill(files, list), explainIn(files));
      listed = true;
    }
    /** @type {Promise<{logs: Log[]}>} */
    const answer =
      ask(`batches/${report.batch}/logs`, signal, [["job", job.job], ["target", job.target]]);
    await answer.then(({ logs }) => showLogs(pane, logs), explainIn(pane));
  });
}
