// Takes part in a sale, and follows the shopper's ticket. `seckillMyTicket` announces a ticket that
// was taken on any device. `seckillTicket` then follows it, as only that says why a ticket is gone.

import { call, newKey, USER_ERRORS } from "../api.js";
import { priceOf } from "./catalog.js";
import { linkedDraw } from "./draws.js";
import { refresh } from "./live.js";
import { keepOrder, ORDER } from "./orders.js";
import { changed, state } from "./state.js";
import { receiptKey, receipts, seenSeals } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {import("./sales.js").Sale} Sale
 *
 * @typedef {object} Ticket
 * @property {string} id
 * @property {string} sku
 * @property {number} quantity
 * @property {"ENTERED" | "WAITLISTED" | "QUEUED" | "CONFIRMED" | "REJECTED"} status
 * @property {string | null} entryId
 * @property {number | null} waitlistPosition
 * @property {string | null} rejectionCode
 * @property {string | null} rejectionReason
 * @property {import("./orders.js").Order | null} order This copy grows old; `orderOf` has the latest.
 */

const TICKET = `id sku quantity status entryId waitlistPosition rejectionCode rejectionReason
  order { ${ORDER} }`;
const WATCH_SALE = `subscription($id: ID!) { seckillMyTicket(id: $id) { ${TICKET} } }`;
const WATCH_TICKET = `subscription($id: ID!) { seckillTicket(id: $id) { ${TICKET} } }`;

/** @param {Ticket} ticket */
const isFinal = ({ status }) => status === "CONFIRMED" || status === "REJECTED";

/** @param {Sale} sale */
export const ticketFor = ({ id }) => state.shopper?.tickets.get(id);

/** The shopper's ticket, unless it was rejected. @param {Sale} sale */
export function heldTicket(sale) {
  const ticket = ticketFor(sale);
  return ticket?.status === "REJECTED" ? undefined : ticket;
}

/** @param {Ticket | undefined} ticket */
export const orderOf = (ticket) => state.shopper?.orders.get(ticket?.order?.id ?? "");

/**
 * The item that the shopper's ticket is for, or else the one that they picked.
 *
 * @param {Sale} sale
 */
export function chosenSku(sale) {
  const picked = sale.items.length === 1 ? sale.items[0].sku : state.chosenSizes.get(sale.id);
  return heldTicket(sale)?.sku ?? sale.items.find(({ sku }) => sku === picked)?.sku;
}

/**
 * What an item is shown at, and bought for. Without a price in the cart's currency, that is the
 * price in the shop's own.
 *
 * @param {import("./sales.js").Item} item
 */
export const salePriceOf = (item) => priceOf(item) ?? item.prices[0];

/** @param {Sale} sale @param {string} sku */
export function chooseSize({ id }, sku) {
  state.chosenSizes.set(id, sku);
  changed();
}

/**
 * @param {Shopper} shopper
 * @param {string} saleId
 * @returns {() => void} A function that stops following.
 */
export function followTicket(shopper, saleId) {
  if (!shopper.viewer) return () => {};
  return shopper.watch("sales", WATCH_SALE, { id: saleId }, (ticket) => {
    if (ticket) receiveTicket(shopper, saleId, ticket);
  });
}

/**
 * Takes a ticket from an answer or from the sale's subscription. Either may be behind the ticket's
 * own subscription, so it counts only if it is new to the page, or final.
 *
 * @param {Shopper} shopper
 * @param {string} saleId
 * @param {Ticket} ticket
 */
function receiveTicket(shopper, saleId, ticket) {
  const { id, entryId } = ticket;
  const isHeld = () => shopper.tickets.get(saleId)?.id === id;
  if (isFinal(ticket)) {
    keepTicket(shopper, saleId, ticket);
  } else if (!isHeld()) {
    keepTicket(shopper, saleId, ticket);
    shopper.watch(
      "sales",
      WATCH_TICKET,
      { id },
      (next) => isHeld() && keepTicket(shopper, saleId, next),
    );
  }
  // Show the running draw that this ticket is for, unless the shopper has a reason to see the other.
  const isRunning = state.sales?.find((sale) => sale.id === saleId)?.stock.state !== "ENDED";
  const isShownWanted =
    state.chosenDraw === linkedDraw || shopper.tickets.has(state.chosenDraw ?? "");
  if (entryId && isRunning && !isShownWanted) {
    state.chosenDraw = saleId;
    refresh("sales");
  }
}

/** @param {Shopper} shopper @param {string} saleId @param {Ticket} ticket */
function keepTicket(shopper, saleId, ticket) {
  const { status, entryId, sku, quantity, order } = ticket;
  const known = shopper.tickets.get(saleId);
  if (known?.id === ticket.id && isFinal(known)) return;
  shopper.tickets.set(saleId, ticket);
  if (order) keepOrder(shopper.orders, order);
  if (status === "ENTERED" && entryId) {
    keepReceipt(shopper, saleId, { entryId, sku, quantity, ticketId: ticket.id });
  }
  changed();
}

/**
 * A new entry takes the place of one that was withdrawn, perhaps on another device. What was first
 * seen of the same entry stays, and once the list is sealed no receipt changes.
 *
 * @param {Shopper} shopper
 * @param {string} saleId
 * @param {import("./storage.js").Receipt} receipt
 */
function keepReceipt(shopper, saleId, receipt) {
  const key = receiptKey(shopper, saleId);
  const isAnother = receipts.get(key)?.entryId !== receipt.entryId;
  if (isAnother && !seenSeals.get(saleId)) receipts.remove(key);
  receipts.add(key, receipt);
}

/**
 * @param {Shopper} shopper
 * @param {Sale} sale
 * @param {`seckill${"Buy" | "Enter" | "Withdraw" | "WaitlistJoin" | "WaitlistLeave"}`} mutation
 * @param {string} [sku] Only the mutations that give a ticket take one.
 */
export async function takePart(shopper, { id, items }, mutation, sku) {
  const item = items.find((item) => item.sku === sku);
  const stringArguments = {
    ...(item && { sku, currencyCode: salePriceOf(item).currencyCode }),
    ...(mutation === "seckillBuy" && { idempotencyKey: newKey() }),
  };
  const names = Object.keys(stringArguments);
  const declared = names.map((name) => `$${name}: String`).join(",");
  const passed = names.map((name) => `${name}: $${name}`).join(",");
  const { ticket } = await call(
    `mutation($id: ID! ${declared}) {
      ${mutation}(id: $id ${passed}) { ticket { ${TICKET} } ${USER_ERRORS} }
    }`,
    { id, ...stringArguments },
  );
  if (ticket) receiveTicket(shopper, id, ticket);
  if (mutation === "seckillWithdraw") receipts.remove(receiptKey(shopper, id));
  refresh("sales");
}
