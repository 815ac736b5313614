"use strict";
// One regression: what changed between which commits, its chart, and the form that accepts it.

/** How many points the chart shows before the last good one. */
const POINTS_BEFORE = 40;

/** @param {string} id "r7" or "7". @param {AbortSignal} signal @returns {Promise<Regression>} */
async function loadRegression(id, signal) {
  if (!EXPORTED) return ask(`regressions/${encodeURIComponent(id)}`, signal);
  for (const { name } of site.projects) {
    /** @type {{regressions: Regression[]}} */
    const { regressions } = await loadExported(EXPORTED, "regressions", name);
    const found = regressions.find((one) => one.id === id.replace(/^r?/i, "r"));
    if (found) return found;
  }
  throw new Refusal(`this export has no regression ${id}`);
}

/** @param {Regression} regression */
function regressionClaim({ benchmark, metric, change, better, missing, branch, state }) {
  if (change === null && missing) {
    return `${benchmark} ${state === "open" ? "is" : "went"} missing from ${branch}`;
  }
  const moved = change === null ? "is no longer 0"
    : `${change < 0 ? "fell" : "rose"} by ${formatPercent(change)}`;
  return `The ${metric} of ${benchmark} ${moved} on ${branch}`
    + (better ? `, where ${better} is better` : "");
}

/** @param {Regression} regression */
function regressionBanner(regression) {
  const { state, branch, batch, batches, job, opened, closed } = regression;
  const confirmations = batches.length > 1 ? batches.slice(-5) : [];
  return h("div", `verdict card ${toneOf(state)}`,
    h("p", "headline", regressionClaim(regression)),
    h("p", { role: "status" }, state === "open"
      ? `Open for ${formatAge(opened)}. No run of ${branch} passes until it is fixed or accepted.`
      : [`${state === "fixed" ? "Fixed" : "Accepted"} on ${formatTime(closed)} UTC, `,
        state === "accepted" && "by ", endingOf(regression)]),
    regression.acceptance && h("p", "faint", regression.acceptance),
    facts([
      ["Last good → first bad", commitsOf(regression)], ["Change", changeOf(regression)],
      ["Interval", formatInterval(regression)], ["Opened", `${formatTime(opened)} UTC`],
      ["Suite", regression.suite], ["Target", regression.target],
      ["Device", regression.device_model], ["Machine", regression.machine],
      ["Confirmed by", [batchLink(batch),
        job && [" · ", jobLink(batch, { ...regression, job }, "launches and log")]]],
      ["Seen in", confirmations.length > 0
        && confirmations.map((one, i) => [i > 0 && ", ", batchLink(one)])]]));
}

/** Where the regression lies in its series. @param {Regression} regression
 * @param {Series} series @returns {Stretch | undefined} */
function stretchOf(regression, series) {
  /** @param {string | null} commit @param {string | null} batch */
  const find = (commit, batch) => {
    const own = series.points.findIndex((point) => batch !== null && point.batch === batch);
    return own >= 0 ? own : series.points.findIndex((point) => point.commit === commit);
  };
  const good = find(regression.good, regression.good_batch);
  const bad = find(regression.bad, regression.bad_batch);
  const fixed = find(regression.fixed, regression.fixed_batch);
  if (bad < 0) return undefined;
  const times = timesOf(series);
  const ends = [
    { name: "good", index: good, tone: "good" }, { name: "bad", index: bad, tone: "bad" },
    { name: "fixed", index: fixed, tone: "good" }].filter(({ index }) => index >= 0);
  const last = series.points.findLastIndex(({ time }) => time <= (regression.closed ?? time));
  const to = fixed >= 0 ? times[fixed] : regression.closed && times[Math.max(bad, last)];
  return { from: times[bad], to: to || null, ends };
}

/** @param {Regression} regression @param {Series | undefined} series
 * @param {AbortSignal} signal */
function regressionChart(regression, series, signal) {
  if (!series) return emptyState("No chart", "History has no point of this series.");
  const stretch = stretchOf(regression, series);
  const since = timesOf(series)[Math.max(0, (stretch?.ends[0].index ?? 0) - POINTS_BEFORE)];
  const frame = { query: new URLSearchParams(), signal, since, stretch };
  return chartCard(series.benchmark, [series], frame, () => 0);
}

/** @param {Regression} regression */
function regressionCommands({ id, state, next }) {
  const commands = [next?.reproduce, next?.profile, next?.bisect].filter(Boolean);
  if (state === "open" && !site.may_accept) commands.push(`samerig accept ${id} --reason TEXT`);
  return commands.length > 0 && section("What next", h("pre", "card", commands.join("\n")),
    state === "open" && !site.may_accept && !EXPORTED && h("p", "faint",
      "Accepting it needs the token of a submitter or an admin. ",
      site.open && h("a", { href: `login?again${location.hash}` }, "Sign in")));
}

/** @param {Regression} regression @param {AbortSignal} signal @param {() => void} done */
function acceptForm({ id, missing, branch }, signal, done) {
  const reason = h("input", {
    id: "reason", name: "reason", required: true, autocomplete: "off",
    "aria-describedby": "refused",
    placeholder: missing ? "Why it is gone" : "Why it is worth it",
  });
  const button = h("button", "primary", `Accept ${id}`);
  const refused = h("p", { id: "refused", class: "bad", role: "alert" });
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    fill(refused);
    try {
      await post(`regressions/${id}/accept`, signal, { reason: reason.value });
      done();
    } catch (error) {
      fill(refused, sentence(error));
    }
    button.disabled = false;
  };
  return section("Accept it", h("form", { class: "accept card padded", submit },
    h("p", "faint", missing ? `Runs of ${branch} then need not give this result.`
      : `Runs of ${branch} are then held to the slower build.`,
    " Your reason is kept with your name."),
    h("label", { for: "reason" }, "Reason"), h("div", "", reason, button), refused));
}

/** @param {Visit} visit */
function showRegression(visit) {
  const { main, path, signal } = visit;
  const [head, chart, form, commands] = [h("div"), h("div"), h("div"), h("div")];
  let drawing = new AbortController();
  signal.addEventListener("abort", () => drawing.abort());
  let charted = "";
  return keepFresh(signal, async () => {
    const regression = await loadRegression(path[1], signal);
    signal.throwIfAborted();
    enterProject(visit, regression.project);
    const { id, state, benchmark } = regression;
    if (!head.isConnected) fill(main, head, h("section", "", chart), form, commands);
    refill(head, h("p", "crumb", h("a", { href: link("regressions") }, "← Regressions")),
      pageTitle(dotted(id, benchmark), badge(state),
        h("a", { class: "button last", href: seriesLink(regression) }, "Whole history")),
      regressionBanner(regression));
    refill(commands, regressionCommands(regression));
    if (state !== "open" || !site.may_accept) fill(form);
    else if (!form.hasChildNodes()) fill(form, acceptForm(regression, signal, showAccepted));

    const series = (await loadLabels([benchmark], { branches: [regression.branch], signal }))
      .findLast((one) => seriesKey(one) === seriesKey(regression));
    const now = JSON.stringify([regression, series]);
    if (now !== charted && !signal.aborted) {
      charted = now;
      drawing.abort();
      drawing = new AbortController();
      fill(chart, regressionChart(regression, series, drawing.signal));
    }
    return !EXPORTED;
  }, SLOW_POLL_MS);
}

/** Reloads the page, and the site's data too, as the project menu counts open regressions. */
function showAccepted() {
  const { signal } = leaving;
  readSite(signal).catch(() => {}).then(() => {
    if (!signal.aborted) onNewAddress();
  });
}
