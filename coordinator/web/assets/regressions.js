"use strict";
// The first page: a project's open regressions, and what has improved or been settled lately.

const REGRESSIONS_POLL_MS = 5e3;
/** A regression's latest change is shown only if it differs from the first by more than this. */
const NOTICEABLE = 0.02;

/** A commit, or else the batch that ran it.
 * @param {string | null} commit @param {string | null} batch @returns {Child} */
function buildName(commit, batch) {
  return commitCode(commit) || (batch ? batchLink(batch) : h("span", "faint", "no commit"));
}

/** @param {Child} from @param {Child} to */
function commitRange(from, to) {
  return h("span", "tight", from, h("span", { class: "faint", "aria-label": "to" }, " → "), to);
}

/** @param {Regression} regression */
function commitsOf({ good, good_batch, bad, bad_batch }) {
  return commitRange(buildName(good, good_batch), buildName(bad, bad_batch));
}

/** The regression's first change, and its latest if that differs noticeably.
 * @param {Regression} regression */
function changeOf({ change, latest_change, missing, state }) {
  const [first, latest] = [change, latest_change].map(formatChange);
  const moved = Math.abs((1 + (latest_change ?? 0)) / (1 + (change ?? 0)) - 1) > NOTICEABLE;
  return [
    (first || !missing) && h("strong", state === "open" ? "bad" : "", first || "worse than 0"),
    missing && [" ", badge("missing")],
    latest && moved && h("div", "faint", `${state === "open" ? "now" : "then"} ${latest}`)];
}

/** @param {SeriesName} name @param {string} href */
function seriesCells(name, href) {
  return [
    [h("a", { href }, breakable(name.benchmark)),
      h("div", "faint", dotted(name.metric, name.suite))],
    [name.branch, h("div", "faint", dotted(name.target, name.device_model))]];
}

/** @param {Regression} regression */
function regressionCells(regression) {
  const [benchmark, where] = seriesCells(regression, link(`regressions/${regression.id}`));
  return [benchmark, regressionLink(regression.id), changeOf(regression), where];
}

/** @param {Regression[]} open */
function openTable(open) {
  return longTable("open",
    ["Benchmark", "Id", ">Change", "Branch", "Open for", "Last good → first bad"], open,
    (one) => [...regressionCells(one),
      [formatAge(one.opened), h("div", "faint tight", `since ${formatTime(one.opened)} UTC`)],
      commitsOf(one)]);
}

/** @param {Improvement[]} improvements */
function improvedTable(improvements) {
  return longTable("improved", ["Benchmark", ">Change", "Branch", "When (UTC)", "Commits", "Batch"],
    improvements, (one) => {
      const [benchmark, where] = seriesCells(one, seriesLink(one));
      return [benchmark, h("strong", "good", formatChange(one.change) || "from 0"), where,
        h("span", "tight", formatTime(one.time)),
        commitRange(buildName(one.from, null), buildName(one.to, null)), batchLink(one.batch)];
    });
}

/** What closed the regression. @param {Regression} regression @returns {Child} */
function endingOf({ state, reason, accepted_by, fixed, fixed_batch }) {
  if (state === "accepted") return [`${accepted_by}: `, h("q", "", reason)];
  return fixed || fixed_batch ? ["by ", buildName(fixed, fixed_batch)] : reason;
}

/** @param {Regression[]} closed */
function closedTable(closed) {
  return longTable("closed", ["Benchmark", "Id", ">Change", "Branch", "Closed (UTC)", "State"],
    closed, (one) => [...regressionCells(one), h("span", "tight", formatTime(one.closed)),
      [badge(one.state), " ", endingOf(one)]]);
}

/** @param {Regression[]} open Oldest first.
 * @param {Regression[]} lately Closed this week. @param {number} improved */
function regressionTiles(open, lately, improved) {
  const branches = distinct(open.map(({ branch }) => branch));
  const fixed = lately.filter(({ state }) => state === "fixed").length;
  return h("div", "tiles",
    tile("Open regressions", open.length,
      open.length > 0 ? `on ${someOf(branches)}` : "no branch is held", open.length ? "bad" : ""),
    tile("Oldest open", open.length > 0 ? open[0].id : "–",
      open.length > 0 ? `for ${formatAge(open[0].opened)}` : "none is open"),
    tile("Improved", improved, "in the last 7 days"),
    tile("Fixed", fixed, `and ${lately.length - fixed} accepted, in the last 7 days`));
}

/** Links to other projects with open regressions, so that a clean page does not hide them. */
function openElsewhere() {
  const others =
    site.projects.filter(({ name, open_regressions }) => name !== site.project && open_regressions);
  return others.length > 0 && h("p", "faint", "Open in other projects: ",
    others.map(({ name, open_regressions }, i) => [i > 0 && ", ",
      h("a", { href: link("regressions", { project: name }) }, projectName(name)),
      ` (${open_regressions})`]));
}

function nothingOpen() {
  if (!site.projects.some(({ name }) => name === site.project) && hasProjects()) {
    return emptyState("This project has nothing yet",
      `No run has been made in "${projectName(site.project)}". Check its name, or choose another.`);
  }
  return emptyState("No regression is open",
    ["A confirmed slowdown of a branch stays here until it is fixed or accepted. ",
      h("a", { href: link("history") }, "See the history"), "."],
    "samerig run suite.yaml --candidate build --branch main --against main");
}

/** @param {Regression[]} all @param {Improvements} week */
function regressionLists(all, { since, improvements }) {
  const open = all.filter(({ state }) => state === "open");
  const closed = all.filter(({ state }) => state !== "open")
    .sort((a, b) => (b.closed ?? "").localeCompare(a.closed ?? "") || NATURAL.compare(b.id, a.id));
  return [
    regressionTiles(open, closed.filter((one) => (one.closed ?? "") >= since), improvements.length),
    section("Open", open.length > 0 ? openTable(open) : nothingOpen(), openElsewhere()),
    section("Improved this week", improvements.length > 0 ? improvedTable(improvements)
      : h("p", "faint", "No run confirmed an improvement in the last 7 days.")),
    closed.length > 0 && section("Fixed and accepted", closedTable(closed))];
}

/** @param {Regression} regression @returns {Row} */
function regressionRow({ id, state, benchmark, metric, suite, target, device_model, branch, change,
  good, bad, batch, opened, closed, fixed, accepted_by, reason }) {
  return { id, state, benchmark, metric, suite, target, device_model, branch, change, good, bad,
    batch, opened, closed, fixed, accepted_by, reason };
}

/** @param {Visit} visit @returns {Promise<void>} */
function showRegressions(visit) {
  const { main, path, signal } = visit;
  if (path[1]) return showRegression(visit);
  const lists = h("div");
  /** @type {Regression[]} */
  let regressions;
  /** @type {Improvements} */
  let week;
  const read = async () => ({
    rows: regressions.map(regressionRow), json: { regressions, improvements: week.improvements },
  });
  const downloads = h("span", "last", downloadButtons({ stem: "regressions", read }, signal));
  return keepFresh(signal, async () => {
    /** @type {[{regressions: Regression[]}, Improvements]} */
    const answers = await Promise.all(
      [askProject("regressions", signal, [["all", "1"]]), askProject("improvements", signal)]);
    [{ regressions }, week] = answers;
    signal.throwIfAborted();
    if (!lists.isConnected) fill(main, pageTitle("Regressions", downloads), lists);
    downloads.hidden = regressions.length + week.improvements.length === 0;
    refill(lists, regressionLists(regressions, week));
    return !EXPORTED;
  }, REGRESSIONS_POLL_MS);
}
