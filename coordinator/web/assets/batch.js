"use strict";
// One batch, filling in while it runs.

/**
 * Calls `draw` until the batch has ended. The large report is read only when a job changes state.
 * @param {Visit} visit
 * @param {(report: BatchReport, progress: Progress) => Promise<void> | void} draw
 */
function followBatch(visit, draw) {
  const { path, signal } = visit;
  const address = `batches/${encodeURIComponent(path[1])}`;
  /** @type {BatchReport} */
  let report;
  /** @param {Batch} batch */
  const stage = (batch) => JSON.stringify([batch.outcome, batch.counts]);
  return keepFresh(signal, async () => {
    /** @type {Progress} */
    const progress = await ask(`${address}/progress`, signal);
    if (!report || stage(report) !== stage(progress)) report = await ask(address, signal);
    signal.throwIfAborted();
    enterProject(visit, report.project);
    await draw(report, progress);
    return report.outcome === "running" || progress.outcome === "running";
  });
}

/** @param {BatchReport} report @param {Progress} progress */
function verdictBanner(report, progress) {
  return h("div", `verdict card ${toneOf(report.outcome)}`,
    h("p", { class: "headline", role: "status" }, report.headline),
    !report.headline.includes(report.layout.tally) && h("p", "", report.layout.tally),
    report.outcome === "running" && progressBar(progress),
    report.layout.remarks.map((remark) => h("p", "", sentence(remark))),
    facts([
      ["Branch", report.branch],
      ["Commit", commitCode(report.commit)],
      ["Regressions", report.regressions.length > 0
        && report.regressions.map(({ id }, i) => [i > 0 && ", ", regressionLink(id)])],
      ["Targets", report.targets.join(", ")],
      ["Machines", someOf(distinct(report.jobs.map((job) => job.machine)))],
      ["Owner", report.owner], ["Submitted", `${formatTime(report.submitted)} UTC`],
      ["Machine time", report.machine_seconds > 0 && formatSeconds(report.machine_seconds)]]));
}

/** A card for failures that share one cause. @param {string} batch @param {Failure[]} failures */
function causeCard(batch, failures) {
  const { kind, side, variant, detail, command, output, allowed, benchmark, target } = failures[0];
  const links = failures.map((failure, i) =>
    [i > 0 && ", ", jobLink(batch, failure, `${failure.benchmark} on ${failure.target}`)]);
  return h("article", "cause card",
    h("div", "title", badge(allowed ? "allowed failure" : "failed"), h("h3", "", prose(detail)),
      h("span", "faint", dotted(kind.replaceAll("_", " "), variant ?? side, allowed))),
    links.length > 6 ? fold(`cause ${benchmark} ${target}`, counted(links.length, "failure"), links)
      : h("p", "", links),
    (command || output) && h("pre", "", command && `$ ${command}\n`, output));
}

/** A badge with the job's state or outcome. @param {BatchReport} report @param {Job} job */
function jobBadge({ jobs, layout }, job) {
  return badge(layout.standings[jobs.indexOf(job)]);
}

/** @param {BatchReport} report */
function jobsTable(report) {
  const { batch, jobs } = report;
  return longTable("jobs", ["Job", "Target", "State", "Machine", ">Launches", ">Time", "Output"],
    jobs, (job) => [
      jobLink(batch, job), job.target, jobBadge(report, job),
      job.machine && [job.machine, " ", h("span", "faint tight", dotted(
        someOf(job.devices.map(shortDevice)), job.attempts > 1 && `attempt ${job.attempts}`))],
      job.launches || "", job.seconds > 0 && formatSeconds(job.seconds),
      job.attempts > 0 && jobLink(batch, job, job.artifacts ? "log and files" : "log")]);
}

/** What to run after each regression. @param {BatchReport} report */
function nextSection({ results }) {
  const steps = results.flatMap(({ benchmark, target, variant, next }) =>
    next ? [{ name: dotted(benchmark, target, variant), ...next }] : []);
  /** @param {string | null} commit */
  const named = (commit) => buildName(commit, null);
  return steps.length > 0 && section("What next",
    longTable("next", ["Benchmark", "From", "To", "Commands"],
      [...new Map(steps.map((step) => [step.profile, step])).values()],
      (step) => [step.name, named(step.base_commit), named(step.candidate_commit),
        h("pre", "", [step.reproduce, step.profile, step.bisect].filter(Boolean).join("\n"))]));
}

/** What `samerig profile` found. @param {string} batch @param {Profile[]} profiles */
function profileSection(batch, profiles) {
  /** @param {Profile} profile */
  const card = (profile) => {
    const title = dotted(profile.job, profile.target, profile.variant);
    const picture = `api/batches/${batch}/flamegraphs/${profile.batch}`;
    const gained = profile.functions.filter(({ base, candidate }) => candidate > base).slice(0, 10);
    return h("figure", "card padded",
      h("figcaption", "", `${title}, from `, batchLink(profile.batch)),
      table(["Function", "In", ">Base", ">Candidate", ">Gain"],
        gained.map(({ name, file, base, candidate, stands_out }) => [
          h("code", "", name), file, formatValue(base, "s", candidate), formatValue(candidate, "s"),
          [`+${formatValue(candidate - base, "s")}`,
            !stands_out && h("div", "faint", "within the noise")]])),
      profile.warnings.map((warning) => h("p", "", sentence(warning))),
      h("a", { href: picture, target: "_blank" },
        h("img", { src: picture, alt: `The differential flame graph of ${title}` })));
  };
  return profiles.length > 0 && section("Functions that gained most", profiles.map(card));
}

/** @param {BatchReport} report @param {Progress} progress */
function liveSections({ batch }, { running, waiting }) {
  return [
    running.length > 0 && section("Running now",
      longTable("running", ["Job", "Target", "Machine", ">Launches so far"], running,
        (job) => [jobLink(batch, job), job.target, job.machine, job.launches])),
    waiting.length > 0 && section("Waiting", queueTable(waiting))];
}

/** @param {BatchReport} report */
function remarkSections({ warnings, skipped, command_line }) {
  return [
    warnings.length > 0 && section("Warnings",
      longTable("warnings", ["Warning", "Of"], warnings,
        ({ text, benchmarks, count }) =>
          [[prose(text), count > 1 && ` (${count} times)`], someOf(benchmarks)])),
    skipped.length > 0 && section("Skipped",
      longTable("skipped", ["Benchmark", "Target", "Reason"], skipped,
        ({ benchmark, target, reason }) => [benchmark, target, prose(reason)])),
    command_line.length > 0 && section("Command", h("pre", "card", shellLine(command_line)))];
}

/** @param {Visit} visit */
function showBatch(visit) {
  const [head, live, results, rest] = [h("div"), h("div"), h("div"), h("div")];
  /** @type {BatchReport} */
  let shown;
  const drawResults = () => refill(results, resultsOf(shown, visit.query.get("q") ?? ""));
  return followBatch(visit, (report, progress) => {
    if (!shown) {
      fill(visit.main, head, live, h("section", "", h("div", "spread", h("h2", "", "Results"),
        searchField(visit, "q", "Find a benchmark", drawResults)), results), rest);
    }
    const { batch, layout, failures } = report;
    refill(head,
      pageTitle(dotted(batch, report.name), badge(report.outcome), h("a", {
        class: "button last", href: `api/batches/${batch}`, download: `${batch}.json`,
      }, "Download JSON")),
      verdictBanner(report, progress),
      failures.length > 0 && section("Failures",
        layout.causes.map((cause) => causeCard(batch, cause.map((i) => failures[i])))),
      variantsSection(report.variants));
    refill(live, liveSections(report, progress));
    if (shown === report) return;
    shown = report;
    drawResults();
    refill(rest, meansSection(report.summaries), profileSection(batch, report.profiles),
      nextSection(report), section("Jobs", jobsTable(report)), remarkSections(report));
  });
}
