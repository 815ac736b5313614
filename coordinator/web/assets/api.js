"use strict";
// Asks the coordinator's API, and says when it does not answer.

const POLL_MS = 1500;
const SLOW_POLL_MS = 30e3;
/** After `late` the page says that an answer is late, and after `most` it gives up. Requests that
 * read all history get `wholeHistory` instead. */
const PATIENCE_MS = { late: 8e3, most: 30e3, wholeHistory: 300e3 };

/** The lab answered, and asking again would not help. */
class Refusal extends Error {}
/** The lab did not answer, or had a temporary fault, so asking again may help. */
class Outage extends Error {}

/** The problems to show above the page, by their owner. @type {Map<object, Child>} */
const connectionProblems = new Map();

/** Shows `text` until its `owner` calls again with null, or `signal` is aborted.
 * @param {object} owner @param {AbortSignal} signal @param {Child} text */
function showProblem(owner, signal, text) {
  if (text === null || signal.aborted) {
    connectionProblems.delete(owner);
  } else {
    if (!connectionProblems.has(owner)) {
      signal.addEventListener("abort", () => showProblem(owner, signal, null));
    }
    connectionProblems.set(owner, text);
  }
  byId("connection-problem").hidden = connectionProblems.size === 0;
  refill(byId("connection-problem"), [...connectionProblems.values()][0]);
}

/** The error for a failed response. A proxy may have sent it, so the body need not be our JSON.
 * @param {Response} response @param {string} body */
function failureOf({ status, headers }, body) {
  const type = headers.get("Content-Type") ?? "";
  const own = type.startsWith("application/json") ? JSON.parse(body).error : null;
  const message = typeof own === "string" ? own
    : body === "standby\n" ? "this coordinator is on standby"
      : `the answer was HTTP status ${status}`;
  const passing = status >= 500 || status === 408 || status === 429;
  return passing ? new Outage(message) : new Refusal(message);
}

/**
 * @template T @param {string} address @param {AbortSignal} signal @param {RequestInit} options
 * @param {number} limitMs @returns {Promise<T>}
 */
async function send(address, signal, options, limitMs) {
  const limit = AbortSignal.timeout(limitMs);
  const late = setTimeout(() => showProblem(limit, signal,
    "The lab is not answering yet. This page may be out of date, and keeps waiting."),
  PATIENCE_MS.late);
  try {
    const response =
      await fetch(`api/${address}`, { ...options, signal: AbortSignal.any([signal, limit]) });
    const body = await response.text();
    if (response.status === 401 && !site.open) location.assign("login" + location.hash);
    if (!response.ok) throw failureOf(response, body);
    return JSON.parse(body);
  } catch (cause) {
    if (limit.aborted) throw new Outage(`no answer came in ${limitMs / 1000} s`, { cause });
    if (cause instanceof TypeError) throw new Outage("the connection failed", { cause });
    if (cause instanceof SyntaxError) throw new Outage("the answer was not JSON", { cause });
    throw cause;
  } finally {
    clearTimeout(late);
    showProblem(limit, signal, null);
  }
}

/**
 * @template T @param {string} path @param {AbortSignal} signal @param {string[][]} params
 * @returns {Promise<T>}
 */
function ask(path, signal, params = [], limitMs = PATIENCE_MS.most) {
  return send(`${path}?${new URLSearchParams(params)}`, signal, {}, limitMs);
}

/**
 * X-Requested-With guards against forged requests: a page of another origin cannot send it.
 * @template T @param {string} path @param {AbortSignal} signal
 * @param {Record<string, string>} form @returns {Promise<T>}
 */
function post(path, signal, form) {
  return send(path, signal, {
    method: "POST", headers: { "X-Requested-With": "samerig" }, body: new URLSearchParams(form),
  }, PATIENCE_MS.most);
}

/** @param {number} ms @returns {Promise<void>} */
function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Repeats `update` until it gives false, through restarts of the coordinator.
 * @param {AbortSignal} signal @param {() => Promise<boolean>} update @param {number} everyMs
 */
async function keepFresh(signal, update, everyMs = POLL_MS) {
  while (!signal.aborted) {
    const start = performance.now();
    try {
      const again = await update();
      showProblem(update, signal, null);
      if (!again) return;
    } catch (error) {
      if (signal.aborted || !(error instanceof Outage)) {
        showProblem(update, signal, null);
        throw error;
      }
      showProblem(update, signal, ["The lab is not answering. ", sentence(error),
        " This page may be out of date, and keeps trying."]);
    }
    // A large or busy lab is asked less often, and a hidden tab asks nothing.
    await pause(connectionProblems.has(update) ? POLL_MS
      : Math.max(everyMs, Math.min(4 * (performance.now() - start), 15e3)));
    while (document.hidden && !signal.aborted) await pause(POLL_MS);
  }
}
