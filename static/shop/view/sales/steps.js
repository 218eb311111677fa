// A draw's steps, in a shopper's words: people enter, the list is sealed, a public random number
// arrives, and the winners follow from the two.

import { listUrl, testChain } from "../../store/draws.js";
import { secondsUntil } from "../../store/state.js";
import { heldTicket } from "../../store/tickets.js";
import { h } from "../dom.js";
import { clock, timeOfDay } from "../format.js";

/**
 * @typedef {import("../../store/sales.js").Sale} Sale
 * @typedef {import("../../store/sales.js").Draw} Draw
 * @typedef {import("../../verify.js").Beacon} Beacon
 * @typedef {"done" | "now" | "later"} Stage
 */

const MAX_DOTS = 120;
/** A round that is this late is worth a word. */
const PATIENCE_SECONDS = 5;

/** @param {Sale} sale @param {Draw} draw */
export function steps(sale, draw) {
  if (sale.stock.state === "ENDED" && !draw.seed) {
    return [step("done", "The sale was called off", note("So there is no draw."))];
  }
  const { beacon } = draw;
  const middle = beacon ? [sealStep(sale, draw), roundStep(draw, beacon)] : [seedStep(draw)];
  return [entryStep(sale, draw), ...middle, resultStep(sale, draw)];
}

/** @param {Stage} stage @param {string} title @param {import("../dom.js").Child[]} body */
function step(stage, title, ...body) {
  const props = { class: stage, "aria-current": stage === "now" && "step" };
  return h("li", props, h("h3", {}, title), ...body);
}

/** @param {import("../dom.js").Child[]} words */
const note = (...words) => h("p", { class: "muted" }, ...words);

/** @param {string} time */
const countdown = (time) =>
  h("p", { class: "countdown", role: "timer" }, clock(secondsUntil(time)));

/** @param {Draw} draw */
const takesEntries = (draw) => !draw.seed && secondsUntil(draw.entriesCloseAt) > 0;

/** @param {Sale} sale @param {Draw} draw */
function entryStep(sale, draw) {
  const { entryCount, disqualifiedCount } = draw;
  const entries = `${entryCount.toLocaleString()} ${entryCount === 1 ? "entry" : "entries"}`;
  const isOpen = takesEntries(draw);
  return step(
    isOpen ? "now" : "done",
    `${entries}, early or late alike`,
    dots(entryCount, Boolean(heldTicket(sale)?.entryId)),
    disqualifiedCount > 0 && note(`The shop has disqualified ${disqualifiedCount} more.`),
    isOpen && note("Entries close in"),
    isOpen && countdown(draw.entriesCloseAt),
  );
}

/** @param {Sale} sale @param {Draw} draw */
function sealStep(sale, draw) {
  const title = "The list of entries is sealed";
  if (draw.listHash) {
    const link = h("a", { href: listUrl(sale), target: "_blank" }, "See the list");
    const words = "Any change to it would change this fingerprint. ";
    return step("done", title, note(words, link), h("code", {}, draw.listHash));
  }
  const promise = "it is published, and nobody can add, drop or change an entry.";
  if (takesEntries(draw)) {
    return step("later", title, note(`At ${timeOfDay(sale.startsAt)} ${promise}`));
  }
  if (secondsUntil(sale.startsAt) <= 0) return step("now", title, note("Sealing…"));
  const review = note("The shop is looking over the entries. The list is published in");
  return step("now", title, review, countdown(sale.startsAt));
}

/** @param {Draw} draw @param {Beacon} beacon */
function roundStep({ listHash }, { chainHash, round, dueAt, randomness }) {
  const isTest = chainHash === testChain?.hash;
  const title = "Only then is a random number made";
  const name = `round ${round.toLocaleString()}`;
  const drand = h("a", { href: "https://drand.love", target: "_blank" }, "drand");
  const source = isTest
    ? [`It is ${name} of a test beacon, which in this demo stands in for the public `, drand, ". "]
    : [`It is ${name} of the public beacon `, drand, ", which not even the shop can foresee. "];
  if (randomness) return step("done", title, note(...source), h("code", {}, randomness));
  if (!listHash) return step("later", title, note(...source));
  const secondsLeft = secondsUntil(dueAt);
  if (secondsLeft > 0) return step("now", title, note(...source, "It comes in"), countdown(dueAt));
  const wait =
    secondsLeft > -PATIENCE_SECONDS
      ? "Fetching it…"
      : "It has not reached the shop yet. The draw waits for it, and takes no other.";
  return step("now", title, note(...source), note(wait));
}

/** A draw that was created before there were beacons has this step instead. @param {Draw} draw */
function seedStep({ commitment, seed }) {
  const words = "This draw has no public beacon, and rests on a secret number of the shop's.";
  const title = seed ? "The shop's seed is revealed" : "The shop's seed has this fingerprint";
  return step("done", title, note(words), h("code", {}, seed ?? commitment));
}

/** @param {Sale} sale @param {Draw} draw */
function resultStep(sale, { drawnAt, ordersStopped }) {
  const title = "That number picks the winners";
  if (!drawnAt) return step("later", title, note("It shuffles the list, and the first win."));
  const stopped = `The shop has ${sale.stock.state === "ENDED" ? "ended" : "paused"} the sale`;
  return step(
    "done",
    title,
    note("Anybody can now work out the same result."),
    ordersStopped && note(`${stopped}. The result stands, but its orders have stopped.`),
  );
}

/**
 * Shows a dot for each entry, and marks the first if the shopper has one.
 *
 * @param {number} count
 * @param {boolean} hasOwn
 */
function dots(count, hasOwn) {
  const all = Array.from({ length: Math.min(count, MAX_DOTS) }, (_, index) =>
    h("i", { class: hasOwn && index === 0 && "own" }),
  );
  return h("div", { class: "dots", "aria-hidden": "true" }, ...all);
}
