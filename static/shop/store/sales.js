// Follows the seckills on offer. It polls their list, and subscribes to each one's stock and
// ticket.

import { MONEY, request } from "../api.js";
import { awaitNextStep, chooseFirstDraw, linkedDraw, notePromises, readResult } from "./draws.js";
import { poll, refresh } from "./live.js";
import { isFailing, state } from "./state.js";
import { followTicket } from "./tickets.js";

/**
 * @typedef {import("../api.js").Money} Money
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {{ total: number, available: number, waitlistLength: number }} Units
 * @typedef {"SCHEDULED" | "LIVE" | "PAUSED" | "SOLD_OUT" | "ENDED"} State
 * @typedef {Units & { state: State, items: (Units & { sku: string })[] }} Stock
 * @typedef {{ name: string, imageUrl: string | null, prices: Money[] }} ItemProduct
 * @typedef {{ sku: string, prices: Money[], product: ItemProduct | null }} Item
 *
 * @typedef {object} DrawProgress
 * @property {string} entriesOpenAt
 * @property {string} entriesCloseAt
 * @property {number} disqualifiedCount
 * @property {string | null} drawnAt
 * @property {boolean} ordersStopped
 *
 * @typedef {import("../verify.js").Draw & DrawProgress} Draw
 *
 * @typedef {object} Sale
 * @property {string} id
 * @property {string | null} name
 * @property {Item[]} items
 * @property {string} startsAt
 * @property {string | null} earlyAccessAt
 * @property {boolean} passRequired
 * @property {number} paymentWindowSeconds
 * @property {Draw | null} draw
 * @property {Stock} stock
 */

const UNITS = "total available waitlistLength";
const STOCK = `state ${UNITS} items { sku ${UNITS} }`;
const DRAW = `entriesOpenAt entriesCloseAt entryCount disqualifiedCount commitment seed
  items { sku quantity } sealSeconds sealedAt listHash sealedLate drawnAt ordersStopped
  ordersReleasedAt beacon { chainHash round dueAt signature randomness }`;
const SALE = `id name startsAt earlyAccessAt passRequired paymentWindowSeconds stock { ${STOCK} }
  items { sku prices { ${MONEY} } product { name imageUrl prices { ${MONEY} } } }
  draw { ${DRAW} }`;
const PAGE = `query($after: String) {
  seckills(first: 25, after: $after, states: [SCHEDULED, LIVE, SOLD_OUT, PAUSED]) {
    nodes { ${SALE} } pageInfo { hasNextPage endCursor }
  }
}`;
const READ = `query($id: ID!) { seckill(id: $id) { ${SALE} } }`;
const WATCH_STOCK = `subscription($id: ID!) { seckillStock(id: $id) { ${STOCK} } }`;
/** A socket runs at most 100 subscriptions, and a sale takes up to three. */
const MAX_SALES = 30;

/** @param {string | undefined} id */
export const saleById = (id) => state.sales?.find((sale) => sale.id === id);

/**
 * Orders sales by their start, so those that have started come first and none moves when it opens.
 *
 * @param {Sale} one
 * @param {Sale} other
 */
const byStart = (one, other) =>
  Date.parse(one.startsAt) - Date.parse(other.startsAt) || one.id.localeCompare(other.id);

/** @param {Shopper} shopper */
export function followSales(shopper) {
  /** Maps a sale's id to the functions that unsubscribe. @type {Map<string, (() => void)[]>} */
  const followed = new Map();

  poll("sales", shopper.signal, async () => {
    const sales = await readSales(shopper);
    for (const sale of sales) {
      // While the socket is up, the stock that it brought is newer than a poll's.
      if (!isFailing("connection")) sale.stock = saleById(sale.id)?.stock ?? sale.stock;
    }
    state.sales = sales;
    for (const sale of sales) {
      notePromises(sale);
      if (followed.has(sale.id)) continue;
      followed.set(sale.id, [followStock(shopper, sale), followTicket(shopper, sale.id)]);
    }
    for (const [id, stops] of followed) {
      if (saleById(id)) continue;
      for (const stop of stops) stop();
      followed.delete(id);
    }
    chooseFirstDraw(shopper, sales);
    awaitNextStep(sales);
    await readResult(shopper, saleById(state.chosenDraw));
  });
}

/** @param {Shopper} shopper @returns {Promise<Sale[]>} */
async function readSales({ signal, tickets }) {
  /** @type {Sale[]} */
  const open = [];
  let pageInfo = { hasNextPage: true, endCursor: null };
  while (pageInfo.hasNextPage) {
    const { seckills } = await request(PAGE, { after: pageInfo.endCursor }, { signal });
    open.push(...seckills.nodes);
    pageInfo = seckills.pageInfo;
  }
  const sales = open.sort(byStart).slice(0, MAX_SALES);

  // A sale that ends stays on the page if the shopper took part in it, or is looking at its draw.
  const wanted = new Set([...tickets.keys(), state.chosenDraw, linkedDraw]);
  for (const id of wanted) {
    if (!id || sales.some((sale) => sale.id === id)) continue;
    const known = saleById(id);
    const sale = known && isOver(known) ? known : (await request(READ, { id }, { signal })).seckill;
    if (sale) sales.push(sale);
  }
  return sales.sort(byStart);
}

/** Whether a sale can change no more. A sealed draw is still made after its sale has ended. @param {Sale} sale */
const isOver = ({ stock, draw }) => stock.state === "ENDED" && (!draw || Boolean(draw.drawnAt));

/** @param {Shopper} shopper @param {Sale} sale */
function followStock(shopper, { id, stock: { state: firstState } }) {
  if (firstState === "ENDED") return () => {};
  return shopper.watch("sales", WATCH_STOCK, { id }, (/** @type {Stock} */ stock) => {
    const sale = saleById(id);
    if (!sale) return;
    // A new state may mean that the draw has been made, and only the poll reads that.
    if (sale.draw && stock.state !== sale.stock.state) refresh("sales");
    sale.stock = stock;
  });
}
