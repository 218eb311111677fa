// Keeps the cart current, and edits it.
//
// Edits go to the shop one at a time, in the order of the clicks. Until one is answered the page
// shows it on top of the shop's cart, so quick clicks add up and a failed edit undoes itself.

import { ATTRIBUTES, call, MONEY, newKey, request, USER_ERRORS } from "../api.js";
import { poll, refresh } from "./live.js";
import { resetSession } from "./session.js";
import { changed } from "./state.js";

/**
 * @typedef {import("../api.js").Attribute} Attribute
 * @typedef {import("../api.js").Money} Money
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {{ sku: string, attributes: Attribute[] }} Item What one line of a cart holds.
 * @typedef {{ quantity?: number, selected?: boolean }} Change
 *
 * @typedef {object} Edit
 * @property {string} [itemKey] The line that `change` is for, from `keyOf`.
 * @property {Change} [change]
 * @property {string} [currencyCode] The currency that the edit chooses.
 * @property {Promise<void>} answered
 *
 * @typedef {object} Cart
 * @property {string} id
 * @property {string | null} guestToken
 * @property {number} version
 * @property {string} currencyCode
 * @property {Money} subtotal
 * @property {{ code: string, problem: string | null } | null} discountCode
 * @property {Money} discount
 * @property {Money} total
 * @property {{ totalQuantity: number } | null} restoreOffer
 * @property {Line[]} lines
 *
 * @typedef {object} Line
 * @property {string} id
 * @property {string} sku
 * @property {Attribute[]} attributes
 * @property {string} name
 * @property {{ imageUrl: string | null } | null} product
 * @property {number} quantity
 * @property {boolean} selected
 * @property {Money} total
 * @property {("PRODUCT_UNAVAILABLE" | "INSUFFICIENT_STOCK" | "PRICE_CHANGED")[]} problems
 */

export const CART = `id guestToken version currencyCode restoreOffer { totalQuantity }
  subtotal { ${MONEY} } discountCode { code problem } discount { ${MONEY} } total { ${MONEY} }
  lines { id sku ${ATTRIBUTES} name product { imageUrl } quantity selected problems total { ${MONEY} } }`;
const PAYLOAD = `cart { ${CART} } ${USER_ERRORS}`;
const READ = `{ cart { ${CART} } }`;
const WATCH = `subscription { cartUpdated { ${CART} } }`;
const ADD = `mutation($item: CartLineInput!, $key: String!) {
  cartLinesAdd(lines: [$item], idempotencyKey: $key) { ${PAYLOAD} }
}`;
const UPDATE = `mutation($change: CartLineUpdateInput!) {
  cartLinesUpdate(lines: [$change]) { ${PAYLOAD} }
}`;
const SET_CURRENCY = `mutation($currencyCode: String!) {
  cartCurrencySet(currencyCode: $currencyCode) { ${PAYLOAD} }
}`;
const SET_CODE = `mutation($code: String) { cartDiscountCodeSet(code: $code) { ${PAYLOAD} } }`;
const RESTORE = `mutation { cartRestore { ${PAYLOAD} } }`;

/** @param {Shopper} shopper */
export function followCart(shopper) {
  shopper.watch("cart", WATCH, {}, (cart) => keepCart(shopper, cart));
  // A new price or a shortage does not change the cart itself, so only a poll can find it.
  poll("cart", shopper.signal, () => readCart(shopper));
}

/** @param {Shopper} shopper */
export async function readCart(shopper) {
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
export function keepCart(
  shopper,
  cart,
  { isNewest = cart.version >= (shopper.cart?.version ?? 0) } = {},
) {
  if (shopper.signal.aborted) return;
  const { id, guestToken } = shopper.cart ?? cart;
  // A different cart means that the cookies now name another account, or another guest.
  if (id !== cart.id || guestToken !== cart.guestToken) resetSession();
  else if (isNewest) shopper.cart = cart;
  changed();
}

/** Names an item's line, also before the shop has given that an id. @param {Item} item */
const keyOf = ({ sku, attributes }) => JSON.stringify([sku, attributes]);

/** The lines as they will be once the shop has taken every edit. @param {Shopper} shopper */
export function linesOf(shopper) {
  return (shopper.cart?.lines ?? [])
    .map((line) => ({ ...line, ...pendingChange(shopper, line) }))
    .filter(({ quantity }) => quantity > 0);
}

/**
 * Combines the edits of one line that the shop has yet to answer.
 *
 * @param {Shopper} shopper
 * @param {Item} item
 * @returns {Change}
 */
function pendingChange({ cartEdits }, item) {
  const edits = cartEdits.filter(({ itemKey }) => itemKey === keyOf(item));
  return Object.assign({}, ...edits.map(({ change }) => change));
}

/** @param {Shopper} shopper @param {Item} item */
export const isBeingEdited = ({ cartEdits }, item) =>
  cartEdits.some(({ itemKey }) => itemKey === keyOf(item));

/**
 * The cart's currency, as it will be once the shop has taken every edit.
 *
 * @param {Shopper | null} shopper
 */
export const currencyOf = (shopper) =>
  shopper?.cartEdits.findLast(({ currencyCode }) => currencyCode)?.currencyCode ??
  shopper?.cart?.currencyCode;

/** @param {Shopper} shopper @param {Item} item */
export function addToCart(shopper, item) {
  const itemKey = keyOf(item);
  const inCart = shopper.cart?.lines.find((line) => keyOf(line) === itemKey);
  const quantity = (pendingChange(shopper, item).quantity ?? inCart?.quantity ?? 0) + 1;
  const change = { quantity, selected: true };
  const added = edit(shopper, ADD, { item, key: newKey() }, { itemKey, change });
  // The cart will show the present price, and the product's card must not show an older one.
  return added.finally(() => refresh("products"));
}

/** @param {Shopper} shopper @param {Line} line @param {Change} change */
export const changeLine = (shopper, line, change) =>
  edit(shopper, UPDATE, { change: { id: line.id, ...change } }, { itemKey: keyOf(line), change });

/** @param {Shopper} shopper @param {string} currencyCode */
export const setCurrency = (shopper, currencyCode) =>
  edit(shopper, SET_CURRENCY, { currencyCode }, { currencyCode });

/** @param {Shopper} shopper @param {string | null} code Null takes the code off. */
export const setDiscountCode = (shopper, code) => edit(shopper, SET_CODE, { code });

/** Takes back the lines that somebody's sign-in moved into their account. @param {Shopper} shopper */
export const restoreCart = (shopper) => edit(shopper, RESTORE, {});

/**
 * Sends `mutation` when every earlier edit has been answered.
 *
 * @param {Shopper} shopper
 * @param {string} mutation
 * @param {import("../api.js").Variables} variables
 * @param {Omit<Edit, "answered">} [preview] What the page shows at once.
 */
function edit(shopper, mutation, variables, preview) {
  const earlier = Promise.allSettled(shopper.cartEdits.map(({ answered }) => answered));
  const answered = earlier
    .then(() => call(mutation, variables, { signal: shopper.signal }))
    .then(({ cart }) => keepCart(shopper, cart))
    .finally(() => {
      shopper.cartEdits.shift();
      changed();
    });
  shopper.cartEdits.push({ ...preview, answered });
  changed();
  return answered;
}

/**
 * Waits until the shop has taken every edit. If one fails this throws, so that a line which was
 * unticked is never ordered.
 *
 * @param {Shopper} shopper
 */
export async function awaitEdits({ cartEdits }) {
  while (cartEdits.length > 0) await cartEdits[0].answered;
}
