"use strict";
// The lab: its machines, their devices, and the queue.

/** With more machines than this, their list goes last, so that the queue stays in sight. */
const MACHINES_ON_A_SCREEN = 8;

/** @param {Machine} machine @param {Device} device */
function deviceRow(machine, device) {
  const work = machine.work.find(({ devices }) => devices.includes(device.id));
  const noise = device.noise === null ? "not calibrated" : `noise ${formatPercent(device.noise)}`;
  const id = shortDevice(device.id);
  return h("li", "",
    h("div", "spread", h("span", { title: device.id }, device.model || id),
      machine.state !== "offline" && badge(device.health === "busy" ? "in use" : device.health)),
    h("div", "faint", [device.model && id, device.driver && `driver ${device.driver}`]
      .map((part) => part && `${part} · `),
      h("span", {
        class: "tight",
        title: device.calibrated ? `Calibrated ${formatTime(device.calibrated)} UTC`
          : "Run samerig calibrate to measure its noise",
      }, noise)),
    device.reason && h("div", "warn", prose(device.reason)),
    work && h("div", "", batchLink(work.batch), " ", work.job));
}

/** The isolation level, and the protections that the machine cannot give.
 * @param {Fingerprint} fingerprint */
function isolationOf({ isolation, isolation_gaps }) {
  return prose([isolation, ...isolation_gaps].filter(Boolean).join("; "));
}

/** @param {Machine} machine */
function machineCard(machine) {
  const { name, state, fingerprint, findings } = machine;
  const hindrance = dotted(
    state === "offline" && machine.last_seen && `last seen ${formatTime(machine.last_seen)} UTC`,
    machine.drain_reason);
  return h("article", "machine card",
    h("div", "spread", h("h3", "", name), badge(state)),
    hindrance && h("p", "warn", hindrance),
    machine.blocked && h("p", "warn", prose(machine.blocked)),
    h("ul", "devices", machine.devices.map((device) => deviceRow(machine, device))),
    findings.length > 0 && fold(`findings ${name}`,
      counted(findings.length, "source of noise", "sources of noise"),
      h("ul", "", findings.map(({ problem, remedy }) =>
        h("li", "", prose(problem), remedy && h("pre", "", prose(remedy)))))),
    fold(`machine ${name}`, "Labels and set-up", facts([
      ...Object.entries(machine.labels), ["agent", machine.version],
      ["kernel", fingerprint.kernel], ["governor", fingerprint.governor],
      ["isolation", isolationOf(fingerprint)]])));
}

/** @param {Waiting[]} waiting */
function queueTable(waiting) {
  return longTable("queue", ["Batch", "Target", "Jobs", "State", "Why"], waiting, (one) => [
    batchLink(one.batch), one.target, someOf(one.jobs, one.count),
    badge(one.unschedulable ? "unschedulable" : "waiting"),
    [prose(one.summary), one.machines.length > 0 && fold(
      `why ${one.batch} ${one.target} ${one.jobs[0]}`,
      `${counted(one.machines.length, "machine")} passed over`,
      facts(one.machines.map(({ machine, reason }) => [machine, prose(reason)])))]]);
}

/** @param {Lab} lab */
function labTiles({ machines, waiting }) {
  const online = machines.filter(({ state }) => state !== "offline");
  const devices = online.flatMap((machine) => machine.devices);
  const quarantined = devices.filter(({ health }) => health === "quarantined").length;
  const offline = machines.length - online.length;
  /** @param {Waiting[]} some */
  const jobsOf = (some) => some.reduce((sum, { count }) => sum + count, 0);
  const stuck = jobsOf(waiting.filter((one) => one.unschedulable));
  const jobs = online.flatMap(({ work }) => work);
  const batches = distinct([...jobs, ...waiting].map(({ batch }) => batch)).length;
  return h("div", "tiles",
    tile("Machines online", online.length, offline ? `${offline} offline` : "none offline",
      offline ? "warn" : ""),
    tile("Devices", devices.length, `${quarantined || "none"} quarantined`,
      quarantined ? "bad" : ""),
    tile("Jobs running", jobs.length,
      batches === 0 ? "no unfinished batch"
        : counted(batches, "unfinished batch", "unfinished batches")),
    tile("Jobs waiting", jobsOf(waiting), stuck ? `${stuck} that no machine can run` : "none stuck",
      stuck ? "bad" : ""));
}

/** @param {Visit} visit */
function showLab({ main, signal }) {
  // Each part is redrawn separately, so that a countdown in one does not clear a selection in
  // another.
  const [tiles, machines, queue, latest] = [h("div"), h("div"), h("div"), h("div")];
  return keepFresh(signal, async () => {
    /** @type {Lab} */
    const lab = await askProject("lab", signal);
    /** @type {{batches: Batch[]}} */
    const { batches } = await askProject("batches", signal, [["limit", "8"]]);
    const ended = batches.filter(({ outcome }) => outcome !== "running");
    if (!main.contains(tiles)) {
      const shared = hasProjects() && h("span", "faint", "All projects share machines and queue");
      fill(main, pageTitle("Lab", shared), tiles, lab.machines.length > MACHINES_ON_A_SCREEN
        ? [queue, latest, machines] : [machines, queue, latest]);
    }
    refill(tiles, labTiles(lab));
    refill(machines, section("Machines", lab.machines.length > 0
      ? h("div", "machines", lab.machines.map(machineCard))
      : emptyState("No machines yet",
        "A local lab gains this machine at its first run. To add one to a shared lab:",
        "samerig token create rack --role agent > agent.token",
        "samerig-agent --data /var/lib/samerig-agent --token-file agent.token")));
    refill(queue, section("Queue", lab.waiting.length > 0 ? queueTable(lab.waiting)
      : emptyState("No job is waiting", "Jobs that wait are listed here, with the reason.")));
    refill(latest,
      batches.length > 0 && section("Latest batches", batchTable([...lab.running, ...ended])));
    return true;
  });
}
