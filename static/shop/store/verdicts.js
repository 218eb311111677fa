// Checks a draw in this browser: it gathers what the shop has published and what this browser noted
// beforehand, and hands both to verify.js.

import { call } from "../api.js";
import { listUrl, readRanked, readResult, testChain } from "./draws.js";
import { changed, state } from "./state.js";
import { receiptKey, receipts, seenCommitments, seenSeals } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {import("./storage.js").Receipt} Receipt
 *
 * @typedef {object} Verdict
 * @property {import("../verify.js").Findings} found
 * @property {import("./storage.js").SeenCommitment} [seenCommitment]
 * @property {import("./storage.js").SeenSeal} [seenSeal]
 * @property {Receipt} [receipt] The entry that stands, and so must be in the list.
 * @property {Receipt} [withdrawn] An entry that this browser saw, and that the shop says was
 *   withdrawn since. Only the shopper knows whether that is true.
 */

const READ_TICKET = "query($id: ID!) { seckillTicket(id: $id) { rejectionCode } }";

/** @param {Shopper} shopper @param {import("./sales.js").Sale} sale */
export async function checkDraw(shopper, sale) {
  const { id, startsAt, draw } = sale;
  if (!draw?.drawnAt) return;
  const [{ verify }, published, entries] = await Promise.all([
    loadVerifier(),
    draw.beacon ? readFiles(shopper, sale) : readEveryEntry(shopper, id),
    ownEntries(shopper, id),
  ]);
  const seenCommitment = seenCommitments.get(id);
  const seenSeal = seenSeals.get(id);
  const found = await verify(
    { sale: { id, startsAt, draw }, ...published },
    {
      commitment: seenCommitment?.commitment,
      listHash: seenSeal?.listHash,
      entryId: entries.receipt?.entryId,
      chain: testChain ?? undefined,
    },
  );
  shopper.verdicts.set(id, { found, seenCommitment, seenSeal, ...entries });
  changed();
}

/** The verifier is loaded only now, so the rest of the page needs no library. */
const loadVerifier = () =>
  import("../verify.js").catch(() => {
    throw new Error("The library that checks signatures cannot be loaded. Reload to try again.");
  });

/** @param {Shopper} shopper @param {import("./sales.js").Sale} sale */
async function readFiles(shopper, sale) {
  /** @param {string} url */
  async function download(url) {
    const response = await fetch(url, { signal: shopper.signal }).catch(() => null);
    shopper.signal.throwIfAborted();
    if (!response?.ok) throw new Error("The shop did not send the draw's list. Try again.");
    return response;
  }
  const [list, winners] = await Promise.all([
    download(listUrl(sale)).then((file) => file.arrayBuffer()),
    download(`/draws/${sale.id}/winners.txt`).then((file) => file.text()),
    readResult(shopper, sale),
  ]);
  // The entries that are checked are the very ones that the page shows.
  return { list: new Uint8Array(list), winners, ranked: state.results.get(sale.id) ?? [] };
}

/** A draw without a beacon has no files. @param {Shopper} shopper @param {string} id */
const readEveryEntry = async ({ signal }, id) => ({
  ranked: await readRanked(id, signal, Infinity),
});

/**
 * Finds the shopper's entry. This browser's receipt is the better witness, but it may be missing or
 * out of date, since the shopper can enter and withdraw on another device.
 *
 * @param {Shopper} shopper
 * @param {string} saleId
 * @returns {Promise<{ receipt?: Receipt, withdrawn?: Receipt }>}
 */
async function ownEntries(shopper, saleId) {
  const kept = receipts.get(receiptKey(shopper, saleId));
  const ticket = shopper.tickets.get(saleId);
  const stands = ticket?.entryId && !/^(WITHDRAWN|DISQUALIFIED)$/.test(ticket.rejectionCode ?? "");
  const current = stands ? { entryId: ticket.entryId ?? "", sku: ticket.sku } : undefined;
  if (!kept) return { receipt: current };
  if (kept.entryId === ticket?.entryId && ticket.rejectionCode === "DISQUALIFIED") return {};
  if (kept.entryId === ticket?.entryId || !kept.ticketId) return { receipt: kept };
  const old = await call(READ_TICKET, { id: kept.ticketId }, { signal: shopper.signal });
  return old?.rejectionCode === "WITHDRAWN"
    ? { receipt: current, withdrawn: kept }
    : { receipt: kept };
}
