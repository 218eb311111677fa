// Keeps the cart current, edits it, and checks it out.
//
// Edits go to the shop one at a time, in the order of the clicks. Until one is answered the page
// shows it on top of the shop's cart, so quick clicks add up and a failed edit undoes itself.

import { call, hasCode, MONEY, newKey, request, USER_ERRORS } from "../api.js";
import { poll, refresh } from "./live.js";
import { keepOrder, ORDER } from "./orders.js";
import { resetSession } from "./session.js";
import { changed } from "./state.js";
import { orderTokens } from "./storage.js";

/**
 * @typedef {import("../api.js").Money} Money
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {{ sku: string, quantity?: number, selected?: boolean }} Change
 * @typedef {{ change: Change, answered: Promise<void> }} Edit
 *
 * @typedef {object} Cart
 * @property {string} id
 * @property {string | null} guestToken
 * @property {number} version
 * @property {Money} subtotal
 * @property {Line[]} lines
 *
 * @typedef {object} Line
 * @property {string} sku
 * @property {string} name
 * @property {number} quantity
 * @property {boolean} selected
 * @property {Money} total
 * @property {("PRODUCT_UNAVAILABLE" | "INSUFFICIENT_STOCK" | "PRICE_CHANGED")[]} problems
 */

const CART = `id guestToken version subtotal { ${MONEY} }
  lines { sku name quantity selected problems total { ${MONEY} } }`;
const READ = `{ cart { ${CART} } }`;
const WATCH = `subscription { cartUpdated { ${CART} } }`;
const ADD = `mutation($sku: String!, $key: String!) {
  cartLinesAdd(lines: [{ sku: $sku }], idempotencyKey: $key) { cart { ${CART} } ${USER_ERRORS} }
}`;
const UPDATE = `mutation($change: CartLineUpdateInput!) {
  cartLinesUpdate(lines: [$change]) { cart { ${CART} } ${USER_ERRORS} }
}`;
const CHECKOUT = `mutation($input: CheckoutInput!) {
  checkout(input: $input) { order { ${ORDER} } orderToken cart { ${CART} } ${USER_ERRORS} }
}`;

/** @param {Shopper} shopper */
export function followCart(shopper) {
  shopper.watch("cart", WATCH, {}, (cart) => keepCart(shopper, cart));
  // A new price or a shortage does not change the cart itself, so only a poll can find it.
  poll("cart", shopper.signal, () => reread(shopper));
}

/** @param {Shopper} shopper */
async function reread(shopper) {
  const before = shopper.cart;
  const { cart } = await request(READ, {}, { signal: shopper.signal });
  // If nothing newer has arrived meanwhile, this answer counts even with a lower version. A guest's
  // cart goes back to an earlier version when Redis loses its last writes.
  keepCart(shopper, cart, { isNewest: shopper.cart === before });
}

/**
 * Stores a cart that the shop has sent. Events and answers overtake each other, so the version says
 * which is newer, unless the caller knows better.
 *
 * @param {Shopper} shopper
 * @param {Cart} cart
 * @param {{ isNewest?: boolean }} [options]
 */
function keepCart(shopper, cart, { isNewest = cart.version >= (shopper.cart?.version ?? 0) } = {}) {
  if (shopper.signal.aborted) return;
  const { id, guestToken } = shopper.cart ?? cart;
  // A different cart means that the cookies now name another account, or another guest.
  if (id !== cart.id || guestToken !== cart.guestToken) resetSession();
  else if (isNewest) shopper.cart = cart;
  changed();
}

/** The lines as they will be once the shop has taken every edit. @param {Shopper} shopper */
export function linesOf(shopper) {
  return (shopper.cart?.lines ?? [])
    .map((line) => ({ ...line, ...pendingChange(shopper, line.sku) }))
    .filter(({ quantity }) => quantity > 0);
}

/**
 * Combines the edits of one line that the shop has yet to answer.
 *
 * @param {Shopper} shopper
 * @param {string} sku
 * @returns {Partial<Change>}
 */
function pendingChange({ cartEdits }, sku) {
  const changes = cartEdits.map(({ change }) => change).filter((change) => change.sku === sku);
  return Object.assign({}, ...changes);
}

/** @param {Shopper} shopper @param {string} sku */
export const isBeingEdited = (shopper, sku) => "sku" in pendingChange(shopper, sku);

/** @param {Shopper} shopper @param {string} sku */
export function addToCart(shopper, sku) {
  const inCart = shopper.cart?.lines.find((line) => line.sku === sku);
  const quantity = (pendingChange(shopper, sku).quantity ?? inCart?.quantity ?? 0) + 1;
  const change = { sku, quantity, selected: true };
  // The cart will show the present price, and the product's card must not show an older one.
  return edit(shopper, change, ADD, { sku, key: newKey() }).finally(() => refresh("products"));
}

/** @param {Shopper} shopper @param {Change} change */
export const changeLine = (shopper, change) => edit(shopper, change, UPDATE, { change });

/**
 * Shows `change` at once, and sends `mutation` when every earlier edit has been answered.
 *
 * @param {Shopper} shopper
 * @param {Change} change
 * @param {string} mutation
 * @param {import("../api.js").Variables} variables
 */
function edit(shopper, change, mutation, variables) {
  const earlier = Promise.allSettled(shopper.cartEdits.map(({ answered }) => answered));
  const answered = earlier
    .then(() => call(mutation, variables, { signal: shopper.signal }))
    .then(({ cart }) => keepCart(shopper, cart))
    .finally(() => {
      shopper.cartEdits.shift();
      changed();
    });
  shopper.cartEdits.push({ change, answered });
  changed();
  return answered;
}

/**
 * Returns a function that orders the cart as it is shown, and that is safe to call again. If an
 * edit fails meanwhile this throws, so a line that was unticked is never ordered.
 *
 * @param {Shopper} shopper
 */
export async function beginCheckout(shopper) {
  while (shopper.cartEdits.length > 0) await shopper.cartEdits[0].answered;
  // All tries share one key, so that an order whose answer was lost is found again.
  const idempotencyKey = newKey();
  let expectedTotal = shopper.cart?.subtotal.amount;

  return async (/** @type {string | undefined} */ email) => {
    try {
      const input = { idempotencyKey, expectedTotal, email };
      const { order, orderToken, cart } = await call(CHECKOUT, { input });
      if (orderToken) orderTokens.add(order.id, orderToken);
      keepOrder(shopper, order);
      keepCart(shopper, cart);
    } catch (refusal) {
      if (hasCode(refusal, "TOTAL_CHANGED")) {
        // The refusal tells the shopper the new total, so by trying again they agree to it.
        await reread(shopper);
        expectedTotal = shopper.cart?.subtotal.amount;
      }
      throw refusal;
    } finally {
      refresh();
    }
  };
}
