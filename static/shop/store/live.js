// The two ways to keep a part of the state current: a subscription where the API has one, and a
// poll where it has none. Both note in `state.failing` when they cannot, so the page can say so.

import { connect } from "../socket.js";
import { changed, state } from "./state.js";

/**
 * @typedef {import("./state.js").Part} Part
 *
 * @callback Watch
 * @param {Part} part
 * @param {string} query
 * @param {import("../api.js").Variables} variables
 * @param {(field: any) => void} onEvent
 * @returns {() => void} Ends the subscription.
 */

const POLL_EVERY_MS = 3000;
const EVERY_PART = "*";

/** `refresh` dispatches an event named after a part here, and that part's polls listen for it. */
const wakeUps = new EventTarget();

/** Polls these parts now, or all of them. @param {Part[]} parts */
export function refresh(...parts) {
  for (const part of parts.length > 0 ? parts : [EVERY_PART]) {
    wakeUps.dispatchEvent(new Event(part));
  }
}

const refreshIfVisible = () => document.hidden || refresh();
setInterval(refreshIfVisible, POLL_EVERY_MS);
for (const event of ["focus", "online", "visibilitychange"])
  addEventListener(event, refreshIfVisible);

/**
 * Returns a function with which one poll or subscription reports whether it is working. Its last
 * report stands in `state.failing` until `signal` aborts.
 *
 * @param {Part} part
 * @param {AbortSignal} signal
 */
export function healthReporter(part, signal) {
  const source = {};
  signal.addEventListener("abort", () => state.failing.delete(source));
  return (/** @type {boolean} */ isWorking) => {
    if (isWorking || signal.aborted) state.failing.delete(source);
    else state.failing.set(source, part);
    changed();
  };
}

/**
 * Runs `read` now, and then on each refresh. Runs never overlap, so answers keep their order.
 *
 * @param {Part} part
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} read
 */
export function poll(part, signal, read) {
  const report = healthReporter(part, signal);
  let isRunning = false;
  let isWanted = false;

  async function run() {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted && !signal.aborted) {
      isWanted = false;
      await read().then(
        () => report(true),
        () => report(false),
      );
    }
    isRunning = false;
  }

  for (const name of [part, EVERY_PART]) wakeUps.addEventListener(name, run, { signal });
  run();
}

/**
 * Keeps a socket open until `signal` aborts. It acts as whoever `orderToken` names or, without one,
 * as whoever the cookies name now.
 *
 * @param {AbortSignal} signal
 * @param {() => void} onSignedOut
 * @param {string} [orderToken]
 * @returns {Watch}
 */
export function openSocket(signal, onSignedOut, orderToken) {
  const onConnectionChange = healthReporter("connection", signal);
  const subscribe = connect(signal, { onConnectionChange, onSignedOut }, orderToken);
  return (part, query, variables, onEvent) => {
    const report = healthReporter(part, signal);
    const unsubscribe = subscribe({
      query,
      variables,
      onEvent(field) {
        onEvent(field);
        report(true);
      },
      onError: () => report(false),
    });
    return () => {
      unsubscribe();
      report(true);
    };
  };
}
