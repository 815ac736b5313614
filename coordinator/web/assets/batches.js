"use strict";
// The list of batches.

const BATCHES_A_PAGE = 50;

/** @param {Batch} batch */
function batchSummary(batch) {
  const { jobs, failed, regressed, undecided, open_regressions } = batch.counts;
  const problems = dotted(failed > 0 && `${failed} failed`,
    regressed > 0 && `${regressed} regressed`, undecided > 0 && `${undecided} undecided`,
    open_regressions > 0 && counted(open_regressions, "open regression"),
    batch.excluded !== null && "excluded from history");
  if (batch.outcome === "running") return [progressBar(batch), problems];
  return dotted(counted(jobs, "job"), problems);
}

/** A batch with no name is shown by its command. @param {Batch} batch */
function batchName({ name, purpose, command_line }) {
  const command = shellLine(command_line.slice(1));
  return dotted(name, purpose?.replaceAll("_", " "))
    || h("span", { class: "faint one-line", title: command }, command);
}

/** @param {Batch[]} batches */
function batchTable(batches) {
  return longTable("batches",
    ["Batch", "Outcome", "Name", "Branch", "Commit", "Owner", "Submitted (UTC)", "Jobs"],
    batches, (batch) => [
      batchLink(batch.batch), badge(batch.outcome),
      batchName(batch),
      batch.branch && h("a", { href: link("batches", { branch: batch.branch }) }, batch.branch),
      commitCode(batch.commit), batch.owner,
      h("span", "tight", formatTime(batch.submitted)), batchSummary(batch)]);
}

/** @param {Batch[]} batches @param {Record<string, string>} filters @param {boolean} narrowed */
function batchList(batches, filters, narrowed) {
  const newest = h("a", { href: link("batches") }, "Show the newest batches");
  if (batches.length === 0) {
    return narrowed
      ? emptyState("No such batches", ["A branch or owner must match whole. ", newest])
      : emptyState("No batches yet", "Compare two builds, and watch the results come in here:",
        "samerig run suite.yaml --base old --candidate new");
  }
  const shown = batches.slice(0, BATCHES_A_PAGE);
  const before = shown[shown.length - 1].batch;
  return [batchTable(shown), h("p", "spread", h("span", "", narrowed && newest),
    batches.length > shown.length
    && h("a", { href: link("batches", { ...filters, before }) }, "Older batches"))];
}

/** @param {Visit} visit @returns {Promise<void>} */
function showBatches(visit) {
  const { main, path, query, signal } = visit;
  if (path[1]) return query.has("job") ? showJob(visit) : showBatch(visit);
  const list = h("div");
  const update = async () => {
    const asked = String(query);
    const filters = { branch: query.get("branch") ?? "", owner: query.get("owner") ?? "" };
    const narrowing = [...query].filter(([name]) => name !== "project");
    /** @type {{batches: Batch[]}} */
    const { batches } =
      await askProject("batches", signal, [["limit", `${BATCHES_A_PAGE + 1}`], ...narrowing]);
    if (asked === String(query)) refill(list, batchList(batches, filters, narrowing.length > 0));
    return true;
  };
  const changed = () => {
    remember(visit, "before", []);
    update().catch((error) => showError(list, signal, error));
  };
  fill(main, pageTitle("Batches"), h("div", "filters",
    searchField(visit, "branch", "Branch", changed), searchField(visit, "owner", "Owner", changed)),
  list);
  return keepFresh(signal, update);
}
