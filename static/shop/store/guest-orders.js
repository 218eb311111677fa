// Follows the orders that guests have placed in this browser. They belong to whoever has their
// tokens, so they stay through reloads and sign-ins, until somebody removes or claims them.

import { call, USER_ERRORS } from "../api.js";
import { openSocket, poll, refresh } from "./live.js";
import { isUnpaid, keepOrder, ORDER, WATCH_ORDERS } from "./orders.js";
import { changed } from "./state.js";
import { orderTokens } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {import("./orders.js").Order} Order
 */

const CLAIM = `mutation($orderToken: String!) {
  orderClaim(orderToken: $orderToken) { order { ${ORDER} } ${USER_ERRORS} }
}`;

/** Whether the guest still waits for a payment or a parcel. @param {Order} order */
const isUnderWay = (order) => isUnpaid(order) || order.fulfillmentStatus === "DUE";

/** @param {Shopper} shopper */
export function followGuestOrders(shopper) {
  // Another tab may place a guest's order, so we keep looking for new tokens.
  const followed = new Set();
  poll("orders", shopper.signal, async () => {
    for (const id of orderTokens.ids()) {
      if (!followed.has(id)) followUntilSettled(shopper, id);
      followed.add(id);
    }
  });
}

/**
 * A socket keeps the credentials that opened it, so each token needs one.
 *
 * @param {Shopper} shopper
 * @param {string} id
 */
function followUntilSettled(shopper, id) {
  const ended = new AbortController();
  // A token stops working when it grows old, or when an account claims its order.
  function onTokenRefused() {
    ended.abort();
    forget({ id });
  }
  const signal = AbortSignal.any([shopper.signal, ended.signal]);
  const watch = openSocket(signal, onTokenRefused, orderTokens.get(id));
  watch("orders", WATCH_ORDERS, {}, (/** @type {Order[]} */ orders) => {
    for (const order of orders) keepOrder(shopper.guestOrders, order);
    if (!orders.some(isUnderWay)) ended.abort();
    refresh("products", "cart");
  });
}

/** Takes a guest's order out of this browser. The shop keeps it. @param {{ id: string }} order */
export function forget({ id }) {
  orderTokens.remove(id);
  changed();
}

/** Moves a guest's order into the account. @param {Shopper} shopper @param {Order} order */
export async function claim(shopper, { id }) {
  const { order } = await call(CLAIM, { orderToken: orderTokens.get(id) });
  keepOrder(shopper.orders, order);
  forget(order);
}
