// Chooses which draw the page shows, reads its result, and checks it in this browser.

import { call } from "../api.js";
import { verify } from "../verify.js";
import { refresh } from "./live.js";
import { changed, state } from "./state.js";
import { receiptKey, receipts, seenCommitments } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {import("./sales.js").Sale} Sale
 *
 * @typedef {object} Verdict
 * @property {import("../verify.js").Findings} found
 * @property {import("./storage.js").SeenCommitment | undefined} seen
 * @property {import("./storage.js").Receipt | undefined} receipt
 */

const ENTRIES = `query($id: ID!, $after: String) {
  seckill(id: $id) { draw { entries(first: 100, after: $after) {
    nodes { entryId sku quantity won } pageInfo { hasNextPage endCursor }
  } } }
}`;

/**
 * Remembers a commitment that is seen before its draw. One that is first read afterwards proves
 * little, as the shop could have made it to fit the seed.
 *
 * @param {Sale} sale
 */
export function noteCommitment({ id, draw }) {
  if (!draw || draw.seed) return;
  seenCommitments.add(id, { commitment: draw.commitment, seenAt: new Date().toISOString() });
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
  // We go by the receipt and not the ticket, so that a draw that has lost the entry can be checked.
  const own = draws.findLast(({ id }) => receipts.get(receiptKey(shopper, id)));
  state.chosenDraw = (own ?? draws.find(({ draw }) => !draw?.seed) ?? draws.at(-1))?.id;
}

/** @param {Sale} sale */
export function chooseDraw({ id }) {
  state.chosenDraw = id;
  changed();
  refresh("sales");
}

/** @param {Shopper} shopper @param {Sale | undefined} sale */
export async function readResult({ signal }, sale) {
  if (!sale?.draw?.seed || state.results.has(sale.id)) return;
  const { value } = await entryPages(sale.id, signal).next();
  state.results.set(sale.id, value);
}

/** @param {Shopper} shopper @param {Sale} sale */
export async function checkDraw(shopper, { id, draw }) {
  if (!draw?.seed) return;
  if (!isSecureContext) throw new Error("Browsers offer SHA-256 only on HTTPS and on localhost.");
  const seen = seenCommitments.get(id);
  const receipt =
    receipts.get(receiptKey(shopper, id)) ?? receiptFromTicket(shopper.tickets.get(id));
  const sealed = { ...draw, seed: draw.seed, commitment: seen?.commitment ?? draw.commitment };
  const found = await verify(sealed, entryPages(id, shopper.signal), receipt?.entryId);
  shopper.verdicts.set(id, { found, seen, receipt });
  changed();
}

/**
 * An entry that was made on another device has no receipt here, so its ticket has to serve as one.
 *
 * @param {import("./tickets.js").Ticket | undefined} ticket
 * @returns {import("./storage.js").Receipt | undefined}
 */
function receiptFromTicket(ticket) {
  if (!ticket?.entryId || ticket.rejectionCode === "WITHDRAWN") return;
  return { entryId: ticket.entryId, sku: ticket.sku };
}

/**
 * Yields a draw's entries in rank order, a page at a time.
 *
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<import("../verify.js").Entry[]>}
 */
async function* entryPages(id, signal) {
  let page = { nodes: [], pageInfo: { hasNextPage: true, endCursor: null } };
  while (page.pageInfo.hasNextPage) {
    page = (await call(ENTRIES, { id, after: page.pageInfo.endCursor }, { signal })).draw.entries;
    yield page.nodes;
  }
}
