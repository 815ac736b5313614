"use strict";

/** A state's tone and sign. It is always shown with its word, so colour only repeats it. */
const STATES = new Map(Object.entries({
  passed: ["good", "✓"], improved: ["good", "✓"], better: ["good", "✓"], ok: ["good", "✓"],
  idle: ["good", "○"], unchanged: ["plain", "="], new: ["info", "+"],
  regressed: ["bad", "✕"], worse: ["bad", "✕"], failed: ["bad", "!"], offline: ["bad", "✕"],
  quarantined: ["bad", "!"], unschedulable: ["bad", "!"], inconclusive: ["warn", "?"],
  suspect: ["warn", "?"], draining: ["warn", "◐"], drained: ["warn", "■"],
  "in use": ["warn", "●"], running: ["info", "●"], busy: ["info", "●"], waiting: ["plain", "○"],
  cancelled: ["plain", "■"], "allowed failure": ["warn", "!"], "group regressed": ["bad", "✕"],
  blocking: ["bad", "■"], open: ["bad", "●"], accepted: ["warn", "■"], fixed: ["good", "✓"],
  missing: ["bad", "!"], skipped: ["plain", "–"],
}));
const ROWS_AT_ONCE = 200;
/** A menu with more options has a search field. */
const OPTIONS_AT_A_GLANCE = 8;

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

/** @param {string[]} headings A leading `>` marks a column of numbers. @param {Child[][]} rows */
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
/** What each long table of the page would hold now, by key. @type {Map<string, () => Child>} */
const longTables = new Map();

/** @param {Event} event */
function showMoreRows({ target }) {
  const holder = /** @type {HTMLElement} */ (/** @type {HTMLElement} */ (target).parentElement);
  const key = holder.dataset.key ?? "";
  const place = `${key} ${location.hash}`;
  unfolded.set(place, 4 * (unfolded.get(place) ?? ROWS_AT_ONCE));
  refill(holder, longTables.get(key)?.());
}

/**
 * A table that shows more of its rows on request.
 * @template T @param {string} key Unique on the page.
 * @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cells
 */
function longTable(key, headings, items, cells) {
  const content = () => {
    const shown = unfolded.get(`${key} ${location.hash}`) ?? ROWS_AT_ONCE;
    return [table(headings, items.slice(0, shown).map(cells)), items.length > shown && h("button",
      { class: "more", click: showMoreRows }, `Show more (${items.length - shown} left)`)];
  };
  if (items.length > ROWS_AT_ONCE) longTables.set(key, content);
  return h("div", { class: "card", "data-key": key }, content());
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
  return EXPORTED ? batch : h("a", { href: link(`batches/${batch}`), class: "tight" }, batch);
}

/** @param {string} id */
function regressionLink(id) {
  return h("a", { href: link(`regressions/${id}`), class: "tight" }, id);
}

/** @param {string | null} commit */
function commitCode(commit) {
  return commit && h("code", { class: "tight", title: commit }, shortCommit(commit));
}

/** @param {string} batch @param {JobName} job @param {string} text */
function jobLink(batch, { job, target, suite = "" }, text = job) {
  return h("a", { href: link(`batches/${batch}`, { job, target, suite }) }, breakable(text));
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
 * Check boxes for the `ticked` options, and for the first ROWS_AT_ONCE that have every word of
 * `search`. An exact match is always shown, since pull/1 is part of a thousand other names.
 * @param {string} name @param {string[][]} options @param {Set<string>} ticked
 * @param {string} search
 */
function menuItems(name, options, ticked, search) {
  const words = search.toLowerCase().split(/\s+/);
  const found = options.filter(([, text, title = ""]) =>
    words.every((word) => `${text} ${title}`.toLowerCase().includes(word)));
  const first = new Set(found.slice(0, ROWS_AT_ONCE));
  const named = options.filter(([value]) => value === search.trim());
  const shown =
    new Set([...named, ...options.filter((one) => first.has(one) || ticked.has(one[0]))]);
  const left = found.filter((option) => !shown.has(option)).length;
  return [[...shown].map(([value, text, title = null]) => h("label", { title }, h("input", {
    type: "checkbox", name, checked: ticked.has(value),
    change: () => ticked.delete(value) || ticked.add(value),
  }), text)),
  found.length === 0 && h("p", "faint", "Nothing has those words."),
  left > 0 && h("p", "faint", `Type to find one of the other ${left.toLocaleString("en")}.`)];
}

/**
 * Check boxes under a button, whose values live in the address.
 * @param {Visit} visit @param {string} name @param {string} label
 * @param {string[][]} options Each a value, its text, and any more words that find it.
 * @param {() => void} changed
 * @param {{preset?: string[], search?: string}} more `preset` holds until the reader chooses.
 */
function picker(visit, name, label, options, changed, { preset = [], search = "" } = {}) {
  const chosen = visit.query.has(name) ? visit.query.getAll(name).filter(Boolean) : preset;
  // A value in the address that is not among the options is listed too, so it can be unticked.
  const unknown = chosen.filter((value) => !options.some(([known]) => known === value));
  const all = [...unknown.map((value) => [value, value]), ...options];
  const ticked = new Set(chosen);
  const items = h("div", "", menuItems(name, all, ticked, ""));
  const hint = search || "Find";
  const field = h("input", { type: "search", placeholder: hint, "aria-label": hint });
  field.addEventListener("change", (event) => event.stopPropagation());
  field.addEventListener("input", () => fill(items, menuItems(name, all, ticked, field.value)));
  const summary = h("summary");
  /** @param {number} count */
  const describe = (count) => fill(summary, label, count > 0 && h("span", "count", count));
  const change = () => {
    const values = all.map(([value]) => value).filter((value) => ticked.has(value));
    remember(visit, name, values.length === 0 && preset.length > 0 ? [""] : values);
    describe(values.length);
    changed();
  };
  describe(chosen.length);
  return all.length > 0 && h("details", { class: "picker", "data-name": name }, summary,
    h("div", { class: "menu card", role: "group", "aria-label": label, change },
      (search !== "" || all.length > OPTIONS_AT_A_GLANCE) && field, items));
}

/** Closes the menus that `target` is not in. @param {EventTarget | null} target */
function closePickers(target) {
  for (const menu of document.querySelectorAll(".picker[open]")) {
    if (target instanceof Node && menu.contains(target)) continue;
    if (target === null) menu.querySelector("summary")?.focus();
    menu.removeAttribute("open");
  }
}
