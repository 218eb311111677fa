// Chooses which draw the page shows, follows it through its steps, and reads its result.

import { call } from "../api.js";
import { refresh } from "./live.js";
import { changed, secondsUntil, state } from "./state.js";
import { receiptKey, receipts, seenCommitments, seenSeals } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {import("./sales.js").Sale} Sale
 */

const ENTRIES = `query($id: ID!, $after: String) {
  seckill(id: $id) { draw { entries(first: 100, after: $after) {
    nodes { entryId sku quantity won } pageInfo { hasNextPage endCursor }
  } } }
}`;
/** From this long before a step is due until this long after, the page does not wait for its poll. */
const NEAR_MS = 4000;
const SHORTEST_WAIT_MS = 500;

let nextStepTimer = 0;

/** The id of the draw that the page was opened at, if any. */
export const linkedDraw = new URLSearchParams(location.search).get("draw");

/** @param {{ id: string }} sale */
export const linkTo = ({ id }) => `${location.pathname}?draw=${id}`;

/** @param {Sale} sale */
export const listUrl = ({ id }) => `/draws/${id}.txt`;

/** The chain that `rushcart dev` names in place of drand's. @type {import("../verify/beacon.js").Chain | null} */
export const testChain = JSON.parse(
  document.querySelector("meta[name=test-chain]")?.getAttribute("content") ?? "null",
);

/**
 * Remembers the commitment while the seed is secret, and the list's hash until the draw. What is
 * first read afterwards proves little, as the shop could have made it to fit the result. The time
 * is this computer's, since the shop's word for it would prove nothing either.
 *
 * @param {Sale} sale
 */
export function notePromises({ id, draw }) {
  if (!draw || draw.drawnAt) return;
  const seenAt = new Date().toISOString();
  // Until entries open, staff may still change the kind of the sale, and with it the seed.
  const isCommitted = secondsUntil(draw.entriesOpenAt) <= 0;
  if (isCommitted && !draw.seed) seenCommitments.add(id, { commitment: draw.commitment, seenAt });
  if (draw.listHash) seenSeals.add(id, { listHash: draw.listHash, seenAt });
}

/**
 * Reads the sales again as soon as a seal or a round is due, because the time in which a list's
 * hash can be noted may be as short as one poll.
 *
 * @param {Sale[]} sales
 */
export function awaitNextStep(sales) {
  const shopNow = Date.now() + state.clockSkewMs;
  const waitsMs = sales
    .filter(({ draw }) => draw && !draw.drawnAt)
    .map(({ startsAt, draw }) => (draw?.sealedAt && draw.beacon?.dueAt) || startsAt)
    .map((dueAt) => Date.parse(dueAt) - shopNow)
    .filter((waitMs) => Math.abs(waitMs) < NEAR_MS);
  clearTimeout(nextStepTimer);
  if (waitsMs.length === 0) return;
  nextStepTimer = setTimeout(refresh, Math.max(Math.min(...waitsMs), SHORTEST_WAIT_MS), "sales");
}

/**
 * Chooses a draw to show, unless one is shown already. That one stays, so that a new draw does not
 * take away the result that the visitor is looking at.
 *
 * @param {Shopper} shopper
 * @param {Sale[]} sales
 */
export function chooseFirstDraw(shopper, sales) {
  const draws = sales.filter(({ draw }) => draw);
  if (draws.some(({ id }) => id === state.chosenDraw)) return;
  const linked = draws.find(({ id }) => id === linkedDraw);
  const running = draws.filter(({ stock }) => stock.state !== "ENDED");
  // We go by the receipt and not the ticket, so that a draw that has lost the entry can be checked.
  const own = running.findLast(({ id }) => receipts.get(receiptKey(shopper, id)));
  const coming = running.find(({ draw }) => !draw?.drawnAt);
  state.chosenDraw = (linked ?? own ?? coming ?? draws.at(-1))?.id;
}

/** @param {Sale} sale */
export function chooseDraw({ id }) {
  state.chosenDraw = id;
  changed();
  refresh("sales");
}

/** @param {Shopper} shopper @param {Sale | undefined} sale */
export async function readResult({ signal }, sale) {
  if (!sale?.draw?.drawnAt || state.results.has(sale.id)) return;
  state.results.set(sale.id, await readRanked(sale.id, signal, 1));
}

/**
 * Reads a draw's entries in rank order, as the shop gives them.
 *
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {number} mostPages
 * @returns {Promise<import("../verify.js").ShownEntry[]>}
 */
export async function readRanked(id, signal, mostPages) {
  const entries = [];
  let pageInfo = { hasNextPage: true, endCursor: null };
  for (let pages = 0; pages < mostPages && pageInfo.hasNextPage; pages += 1) {
    const { draw } = await call(ENTRIES, { id, after: pageInfo.endCursor }, { signal });
    entries.push(...draw.entries.nodes);
    pageInfo = draw.entries.pageInfo;
  }
  return entries;
}
