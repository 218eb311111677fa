// Orders the cart as the page shows it, and finds a guest's order whose answer was lost.
//
// A customer's order comes by subscription, whatever becomes of the answer. A guest's is reached
// only with the token in that answer, so the page stores the input before it sends it. The same
// input gets the same answer again, also after a reload.

import { call, newKey, ShopError, USER_ERRORS } from "../api.js";
import { CART, keepCart, readCart } from "./cart.js";
import { poll, refresh } from "./live.js";
import { keepOrder, ORDER } from "./orders.js";
import { orderTokens, unansweredCheckouts } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 *
 * @typedef {object} CheckoutInput
 * @property {string} idempotencyKey
 * @property {string} [email]
 * @property {number} expectedVersion
 * @property {string} expectedTotal
 * @property {string} expectedCurrencyCode
 */

const CHECKOUT = `mutation($input: CheckoutInput!) {
  checkout(input: $input) { order { ${ORDER} } orderToken cart { ${CART} } ${USER_ERRORS} }
}`;

/** After these errors there may be an order, from this try or from an earlier one. */
const IN_DOUBT = ["UNAVAILABLE", "RATE_LIMITED", "INTERNAL"];

/** @param {unknown} error */
const isRefusal = (error) => error instanceof ShopError && !IN_DOUBT.includes(error.code);

/**
 * Orders exactly this cart, or nothing. No version of a cart can be ordered twice, so it is safe to
 * call this again after any failure.
 *
 * @param {Shopper} shopper
 * @param {import("./cart.js").Cart} cart
 * @param {string} [email] Only a guest gives one.
 */
export async function placeOrder(shopper, { version, total }, email) {
  const input = {
    idempotencyKey: newKey(),
    email,
    expectedVersion: version,
    expectedTotal: total.amount,
    expectedCurrencyCode: total.currencyCode,
  };
  if (!shopper.viewer) unansweredCheckouts.add(input.idempotencyKey, input);
  try {
    return await send(shopper, input);
  } catch (error) {
    // The page must show the cart as it now is before the shopper can agree to it.
    if (isRefusal(error)) await readCart(shopper);
    throw error;
  } finally {
    refresh();
  }
}

/**
 * Sends an unanswered checkout again once the cart has moved on, as it does when it is ordered. By
 * then `expectedVersion` lets the shop only return the order or refuse, so the page never orders
 * by itself what a guest has given up on.
 *
 * @param {Shopper} shopper
 */
export function followLostCheckouts(shopper) {
  if (shopper.viewer) return;
  poll("orders", shopper.signal, async () => {
    for (const input of unansweredCheckouts.all()) {
      if (!shopper.cart) await readCart(shopper);
      if (shopper.cart?.version === input.expectedVersion) continue;
      await send(shopper, input).catch((error) => {
        if (!isRefusal(error)) throw error;
      });
      refresh("orders");
    }
  });
}

/**
 * @param {Shopper} shopper
 * @param {CheckoutInput} input
 * @returns {Promise<import("./orders.js").Order>}
 */
async function send(shopper, input) {
  try {
    const { order, orderToken, cart } = await call(CHECKOUT, { input }, { signal: shopper.signal });
    if (orderToken) orderTokens.add(order.id, orderToken);
    unansweredCheckouts.remove(input.idempotencyKey);
    keepOrder(orderToken ? shopper.guestOrders : shopper.orders, order);
    keepCart(shopper, cart);
    return order;
  } catch (error) {
    if (isRefusal(error)) unansweredCheckouts.remove(input.idempotencyKey);
    throw error;
  }
}
