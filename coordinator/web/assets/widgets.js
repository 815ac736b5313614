"use strict";

/** A state's tone and sign. It is always shown with its word, so colour only repeats it. */
const STATES = new Map(Object.entries({
  passed: ["good", "✓"], improved: ["good", "✓"], better: ["good", "✓"], ok: ["good", "✓"],
  done: ["plain", "✓"], idle: ["good", "○"], unchanged: ["plain", "="], new: ["info", "+"],
  regressed: ["bad", "✕"], worse: ["bad", "✕"], failed: ["bad", "!"], offline: ["bad", "✕"],
  quarantined: ["bad", "!"], unschedulable: ["bad", "!"], inconclusive: ["warn", "?"],
  suspect: ["warn", "?"], draining: ["warn", "◐"], drained: ["warn", "■"], allowed: ["warn", "!"],
  "in use": ["warn", "●"], running: ["info", "●"], busy: ["info", "●"], waiting: ["plain", "○"],
  cancelled: ["plain", "■"],
}));
const ROWS_AT_ONCE = 200;

/** @param {string} state */
function toneOf(state) {
  return STATES.get(state)?.[0] ?? "plain";
}

/** @param {string} state */
function badge(state) {
  return h("span", `badge ${toneOf(state)}`,
    h("span", { "aria-hidden": "true" }, STATES.get(state)?.[1] ?? "·"), state);
}

/** @param {string} title @param {Child[]} beside */
function pageTitle(title, ...beside) {
  document.title = `${printable(title)} · Samerig`;
  return h("div", "title", h("h1", "", title), beside);
}

/** @param {string} title @param {Child[]} content */
function section(title, ...content) {
  return h("section", "", h("h2", "", title), content);
}

/** @param {string} title @param {Child} advice @param {string[]} commands */
function emptyState(title, advice, ...commands) {
  return h("div", "empty card", h("h3", "", title), h("p", "faint", advice),
    commands.length > 0 && h("pre", "", commands.join("\n")));
}

/**
 * @param {string} key Keeps it open across redraws.
 * @param {Child} title @param {Child} body
 */
function fold(key, title, body) {
  return h("details", { "data-key": key }, h("summary", "", title), body);
}

/** @param {string[]} headings One that starts with `>` is of numbers. @param {Child[][]} rows */
function table(headings, rows) {
  const kinds = headings.map((heading) => heading.startsWith(">") ? "number" : "");
  const titles = headings.map((heading) => heading.replace(/^>/, ""));
  // On a narrow screen there is no head, and each cell shows its own title.
  /** @param {Child[]} row */
  const cells = (row) => row.map((cell, i) =>
    h("td", { class: kinds[i], "data-title": titles[i] }, cell === "" ? null : cell));
  return h("div", "table", h("table", "",
    h("thead", "", h("tr", "", titles.map((title, i) =>
      h("th", { scope: "col", class: kinds[i] }, title)))),
    h("tbody", "", rows.map((row) => h("tr", "", cells(row))))));
}

/** How far each long table has been unfolded, by address and key. @type {Map<string, number>} */
const unfolded = new Map();

/**
 * A table that shows more of its rows on request.
 * @template T @param {string} key @param {string[]} headings @param {T[]} items
 * @param {(item: T) => Child[]} cells
 */
function longTable(key, headings, items, cells) {
  const place = `${key} ${location.hash}`;
  const holder = h("div", { class: "card", "data-key": key });
  const draw = () => {
    const shown = unfolded.get(place) ?? ROWS_AT_ONCE;
    const click = () => {
      unfolded.set(place, shown * 4);
      draw();
    };
    refill(holder, table(headings, items.slice(0, shown).map(cells)), items.length > shown
      && h("button", { class: "more", click }, `Show more (${items.length - shown} left)`));
  };
  draw();
  return holder;
}

/** Names and values, without the empty ones. @param {[string, Child][]} pairs */
function facts(pairs) {
  return h("dl", "facts", pairs.filter(([, value]) => value)
    .map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value))));
}

/** @param {string} name @param {Child} value @param {string} remark @param {string} tone */
function tile(name, value, remark, tone = "") {
  return h("div", "tile card", h("span", "faint", name), h("strong", "", value),
    tone ? h("b", tone, remark) : h("span", "faint", remark));
}

/** @param {Batch} batch */
function progressBar({ counts, seconds_left }) {
  return h("span", "progress",
    h("progress", { max: counts.jobs, value: counts.done, "aria-label": "Jobs done" }),
    dotted(`${counts.done} of ${counted(counts.jobs, "job")}`,
      seconds_left !== null && seconds_left >= 1 && `about ${formatSeconds(seconds_left)} left`));
}

/** @param {string} batch */
function batchLink(batch) {
  return h("a", { href: link(`batches/${batch}`), class: "tight" }, batch);
}

/** @param {string} batch @param {{job: string, target: string}} job @param {string} text */
function jobLink(batch, { job, target }, text = job) {
  return h("a", { href: link(`batches/${batch}`, { job, target }) }, breakable(text));
}

/**
 * A text field whose value lives in the address.
 * @param {Visit} visit @param {string} name @param {string} label @param {() => void} changed
 */
function searchField(visit, name, label, changed) {
  let timer = 0;
  const field = h("input", {
    type: "search", name, placeholder: label, "aria-label": label, spellcheck: "false",
    value: visit.query.get(name),
    input: () => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        if (visit.signal.aborted) return;
        remember(visit, name, field.value ? [field.value] : []);
        changed();
      }, 200);
    },
  });
  return field;
}

/**
 * Check boxes under a button, whose values live in the address.
 * @param {Visit} visit @param {string} name @param {string} label
 * @param {string[][]} options Each a value and its text. @param {() => void} changed
 */
function picker(visit, name, label, options, changed) {
  const summary = h("summary");
  const describe = () => {
    const count = visit.query.getAll(name).length;
    fill(summary, label, count > 0 && h("span", "count", count));
  };
  const chosen = visit.query.getAll(name);
  // What the address names and the lab lacks is listed too, so that it can be turned off.
  const unknown = chosen.filter((value) => !options.some(([known]) => known === value));
  const all = [...unknown.map((value) => [value, value]), ...options];
  const boxes = all.map(([value]) =>
    h("input", { type: "checkbox", name, checked: chosen.includes(value) }));
  const change = () => {
    remember(visit, name, all.filter((_, i) => boxes[i].checked).map(([value]) => value));
    describe();
    changed();
  };
  describe();
  return all.length > 0 && h("details", { class: "picker", "data-name": name }, summary,
    h("div", { class: "menu card", role: "group", "aria-label": label, change },
      boxes.map((box, i) => h("label", "", box, all[i][1]))));
}

/** Closes the menus that `target` is not in. @param {EventTarget | null} target */
function closePickers(target) {
  for (const menu of document.querySelectorAll(".picker[open]")) {
    if (target instanceof Node && menu.contains(target)) continue;
    if (target === null) menu.querySelector("summary")?.focus();
    menu.removeAttribute("open");
  }
}
