"use strict";
// History: the filters, which live in the address, over one of four views.

/** @type {HistoryView[]} */
const VIEWS = [
  { name: "", title: "Time series", draw: seriesView },
  { name: "groups", title: "Side by side", draw: groupsView },
  { name: "runs", title: "Runs", draw: runsView },
  { name: "steps", title: "Steps", draw: stepsView, days: "30" },
];
/** @type {{name: string, label: string, of: (head: Head) => string[]}[]} */
const FACETS = [
  { name: "suite", label: "Suite", of: (head) => [head.suite] },
  { name: "tag", label: "Tag", of: (head) => head.tags },
  { name: "target", label: "Target", of: (head) => [head.target] },
  { name: "device", label: "Device", of: (head) => [head.device_model] },
  { name: "branch", label: "Branch", of: (head) => [head.branch] },
];
const PERIODS = ["7", "30", "90", "365"];
/** Puts gemm/256 before gemm/1024. */
const NATURAL = new Intl.Collator("en", { numeric: true });

/** Matches a label as plain text or as a regular expression, because people paste labels that hold
 * brackets and plus signs. */
class LabelPattern {
  /** @param {string} text */
  constructor(text) {
    this.text = text.toLowerCase();
    try {
      this.regex = new RegExp(text, "i");
    } catch (error) {
      this.fault = /** @type {SyntaxError} */ (error).message.replace(/.*: /s, "").toLowerCase();
    }
  }

  /** @param {string} label */
  matches(label) {
    return label.toLowerCase().includes(this.text) || (this.regex?.test(label) ?? false);
  }
}

/**
 * Applies the filters in `query`. A period counts back from the latest point of any series, so that
 * an old export still shows something.
 * @param {Holdings} holdings @param {URLSearchParams} query @param {AbortSignal} signal
 * @param {HistoryView} view @param {Scope["offer"]} offer @returns {Scope}
 */
function scopeOf({ list, branches, catalog: { series, aliases } }, query, signal, view, offer) {
  const pattern = new LabelPattern(query.get("q") ?? "");
  // Old reports and bookmarks know a benchmark by its former label.
  const renamed = new Set(Object.entries(aliases)
    .filter(([former]) => pattern.matches(former)).map(([, present]) => present));
  /** @param {string} name */
  const wantedOf = (name) => name === "branch" && branches.length > 0 && !query.has(name)
    ? list.leading : query.getAll(name);
  const facets = FACETS.map(({ name, of }) => ({ of, wanted: wantedOf(name) }))
    .filter(({ wanted }) => wanted.length > 0);
  /** @param {Head} head */
  const accepts = (head) => (pattern.matches(head.benchmark) || renamed.has(head.benchmark))
    && facets.every(({ of, wanted }) => of(head).some((value) => wanted.includes(value)));
  const latest = series.reduce((most, { time }) => Math.max(most, Date.parse(time)), 0);
  const days = Number(query.get("days") ?? view.days);
  const since = days > 0 ? latest - days * DAY_MS : -Infinity;
  const entries = series.filter((entry) => accepts(entry) && Date.parse(entry.time) >= since)
    .sort((a, b) => NATURAL.compare(a.suite, b.suite) || NATURAL.compare(a.benchmark, b.benchmark));
  return { query, signal, branches, entries, since, accepts, offer };
}

/** @param {Visit} visit @param {Holdings} holdings @param {() => void} changed
 * @param {HistoryView} view */
function filterBar(visit, { list, catalog }, changed, view) {
  const days = visit.query.get("days") ?? view.days ?? "";
  const periods = PERIODS.includes(days) || !(Number(days) > 0) ? PERIODS : [days, ...PERIODS];
  const period = h("select", { name: "days", "aria-label": "Period" },
    h("option", { value: "all" }, "All time"),
    periods.map((value) => h("option", { value, selected: value === days }, `Last ${value} days`)));
  period.addEventListener("change", () => {
    remember(visit, "days", [period.value]);
    changed();
  });
  const zero = h("input", { type: "checkbox", name: "zero", checked: visit.query.has("zero") });
  zero.addEventListener("change", () => {
    remember(visit, "zero", zero.checked ? ["1"] : []);
    changed();
  });
  /** @param {typeof FACETS[0]} facet */
  const valuesOf = ({ name, of }) => name === "branch" && list.leading.length < list.branches.length
    ? [...new Set([...distinct(list.leading), ...list.branches])].filter(Boolean)
    : distinct(catalog.series.flatMap(of));
  return h("div", { class: "filters", role: "search" },
    searchField(visit, "q", "Find benchmarks by regular expression", changed),
    FACETS.map((facet) => picker(visit, facet.name, facet.label,
      valuesOf(facet).map((value) => [value, value]), changed)),
    period, ["", "groups"].includes(view.name) && h("label", "", zero, "Axis from zero"));
}

/** A link to each view that keeps the filters.
 * @param {URLSearchParams} query @param {string} current */
function viewTabs(query, current) {
  return VIEWS.map(({ name, title }) => h("a", {
    href: link(name ? `history/${name}` : "history", paramsOf(query)),
    "aria-current": name === current && "page",
  }, title));
}

/** @param {Visit} visit */
function nothingMatches({ path, query }) {
  const { fault } = new LabelPattern(query.get("q") ?? "");
  return emptyState("No benchmark passes these filters", [
    fault && `The search is in no label, and is not a regular expression (${fault}). `,
    h("a", { href: link(path.join("/")) }, "Clear the filters")]);
}

/** A notice for when some branches are missing although the reader did not filter them out.
 * @param {BranchList} list @param {URLSearchParams} query */
function branchNotice({ branches, leading, left_out = 0 }, query) {
  const total = branches.length + left_out;
  return leading.length < total && (left_out > 0 || !query.has("branch"))
    && h("p", "faint branches",
      `This ${left_out > 0 ? "export has" : "shows"} ${leading.length} of `
      + `${counted(total, "branch", "branches")}: the trunk, those that ran most and the latest.`,
      left_out === 0 && " Choose any other under Branch.");
}

/** @param {Visit} visit @param {HistoryView} view @param {Holdings} holdings */
async function drawHistory(visit, view, holdings) {
  const { main, query, signal } = visit;
  const { list } = holdings;
  if (holdings.catalog.series.length === 0 && holdings.branches.length === 0) {
    fill(main, pageTitle("History"), emptyState("No history yet",
      "Each run adds a point for each benchmark, and earlier results can be imported:",
      "samerig run suite.yaml --candidate build --branch main", "samerig import results/"));
    return;
  }
  const [tabs, body] = [h("nav", { class: "tabs", "aria-label": "Views" }), h("div")];
  const [count, downloads] = [h("span", { class: "faint", role: "status" }), h("span", "last")];
  let drawing = new AbortController();
  signal.addEventListener("abort", () => drawing.abort());
  const draw = async () => {
    drawing.abort();
    drawing = new AbortController();
    const { signal: current } = drawing;
    fill(tabs, viewTabs(query, view.name));
    fill(downloads);
    fill(body, h("p", "faint", "Loading…"));
    try {
      const branches = branchesToRead(list, query);
      if (!branches.every((branch) => holdings.branches.includes(branch))) {
        const catalog = await loadCatalog({ branches, signal: current });
        current.throwIfAborted();
        holdings = { list, branches, catalog };
      }
      const scope = scopeOf(holdings, query, current, view, (download) => {
        if (!current.aborted) fill(downloads, download && downloadButtons(download, current));
      });
      const labels = distinct(scope.entries.map((entry) => entry.benchmark));
      fill(count, dotted(counted(labels.length, "benchmark"),
        counted(scope.entries.length, "series", "series")));
      const content = labels.length > 0 ? await view.draw(visit, scope) : nothingMatches(visit);
      if (!current.aborted) fill(body, branchNotice(list, query), content);
    } catch (error) {
      showError(body, current, error);
    }
  };
  // A view may put a choice of its own in the address.
  body.addEventListener("change", () => fill(tabs, viewTabs(query, view.name)));
  fill(main, pageTitle("History", count, downloads), tabs,
    filterBar(visit, holdings, draw, view), body);
  await draw();
}

/** Redraws when new points arrive, for a wall display, but not while someone has scrolled, focused
 * or selected in the page.
 * @param {Visit} visit */
function showHistory(visit) {
  const { main, path, query, signal } = visit;
  const view = VIEWS.find(({ name }) => name === (path[1] ?? ""));
  if (!view) throw new Error("history has no such view");
  let shown = "";
  return keepFresh(signal, async () => {
    /** @type {BranchList} */
    const list = await askProject("history/branches", signal);
    const branches = branchesToRead(list, query);
    const catalog = await loadCatalog({ branches, signal });
    if (shown === "") {
      shown = JSON.stringify(catalog);
      await drawHistory(visit, view, { list, branches, catalog });
    } else if (scrollY === 0 && !main.contains(document.activeElement) && !hasSelection(main)
      && shown !== JSON.stringify(catalog)) {
      showPage();
    }
    return !EXPORTED;
  }, SLOW_POLL_MS);
}
