// Follows the account's orders from any device, and those that this browser placed as a guest.

import { ATTRIBUTES, call, MONEY, USER_ERRORS } from "../api.js";
import { openSocket, poll, refresh } from "./live.js";
import { changed, showToast } from "./state.js";
import { orderTokens } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 *
 * @typedef {object} Order
 * @property {string} id
 * @property {string} number
 * @property {number} version
 * @property {"PENDING_PAYMENT" | "PAID" | "EXPIRED" | "CANCELLED"} status
 * @property {string} expiresAt
 * @property {string} updatedAt
 * @property {import("../api.js").Money} total
 * @property {OrderLine[]} lines
 * @property {string | null} discountCode
 * @property {"NOT_DUE" | "DUE" | "FULFILLED"} fulfillmentStatus
 * @property {Parcel[]} fulfillments
 *
 * @typedef {object} OrderLine
 * @property {string} id
 * @property {string} name
 * @property {import("../api.js").Attribute[]} attributes
 * @property {number} quantity
 * @property {number} quantityDue
 *
 * @typedef {object} Parcel
 * @property {string} reference
 * @property {string | null} carrier
 * @property {string | null} trackingNumber
 * @property {string | null} trackingUrl
 * @property {{ lineId: string, quantity: number }[]} lines
 */

export const ORDER = `id number version status expiresAt updatedAt
  total { ${MONEY} } discountCode lines { id name ${ATTRIBUTES} quantity quantityDue }
  fulfillmentStatus
  fulfillments { reference carrier trackingNumber trackingUrl lines { lineId quantity } }`;
const WATCH = `subscription { ordersUpdated { ${ORDER} } }`;
const READ = `query($id: ID!) { order(id: $id) { ${ORDER} } }`;
const PAGE = `query($after: String) {
  orders(first: 20, after: $after) { nodes { ${ORDER} } pageInfo { hasNextPage endCursor } }
}`;
const CLAIM = `mutation($orderToken: String!) {
  orderClaim(orderToken: $orderToken) { order { ${ORDER} } ${USER_ERRORS} }
}`;
/** How many ended orders `ordersUpdated` sends. */
const ENDED_IN_AN_EVENT = 10;

/** @param {Order} order */
export const isUnpaid = (order) => order.status === "PENDING_PAYMENT";

/** Whether a guest placed the order in this browser, and nobody has claimed it. @param {Order} order */
export const isGuests = ({ id }) => Boolean(orderTokens.get(id));

/** @param {Shopper} shopper */
export function followOrders(shopper) {
  if (shopper.viewer)
    shopper.watch("orders", WATCH, {}, (orders) => keepAccountOrders(shopper, orders));

  // Another tab may place a guest's order, so we keep looking for new tokens.
  const followed = new Set();
  poll("orders", shopper.signal, async () => {
    for (const id of orderTokens.ids()) {
      if (!followed.has(id)) followAsGuest(shopper, id);
      followed.add(id);
    }
  });
}

/** @param {Shopper} shopper @param {Order[]} orders */
function keepAccountOrders(shopper, orders) {
  for (const order of orders) keepOrder(shopper, order);
  // An order that ended while the page was cut off may have dropped out of the list since.
  for (const { id } of [...shopper.orders.values()].filter(isUnpaid)) {
    if (orderTokens.get(id) || orders.some((order) => order.id === id)) continue;
    call(READ, { id }, { signal: shopper.signal }).then(
      (order) => order && keepOrder(shopper, order),
    );
  }
  // An order takes stock or gives it back, and may end the chance to undo a merge.
  refresh("products", "cart", "merges");
}

/**
 * Follows a guest's order until it ends. A socket keeps the credentials that opened it, so each
 * token needs one.
 *
 * @param {Shopper} shopper
 * @param {string} id
 */
function followAsGuest(shopper, id) {
  const ended = new AbortController();
  // A token stops working when it grows old, or when an account claims its order.
  function onTokenRefused() {
    ended.abort();
    if (!orderTokens.get(id) && shopper.viewer) return;
    forgetGuestOrder(shopper, id);
  }
  const signal = AbortSignal.any([shopper.signal, ended.signal]);
  const watch = openSocket(signal, onTokenRefused, orderTokens.get(id));
  watch("orders", WATCH, {}, (/** @type {Order[]} */ orders) => {
    for (const order of orders) keepOrder(shopper, order);
    if (!orders.some(isUnpaid)) ended.abort();
    refresh("products", "cart");
  });
}

/** Takes a guest's order out of this browser. The shop keeps it. @param {Shopper} shopper @param {string} id */
export function forgetGuestOrder({ orders }, id) {
  orderTokens.remove(id);
  orders.delete(id);
  changed();
}

/** Moves a guest's order into the account. @param {Shopper} shopper @param {Order} order */
export async function claim(shopper, { id }) {
  const { order } = await call(CLAIM, { orderToken: orderTokens.get(id) });
  orderTokens.remove(id);
  keepOrder(shopper, order);
}

/**
 * Stores an order that the shop has sent. Events and answers overtake each other, so the version
 * says which is newer. An unpaid order is also replaced at the same version, because the shop shows
 * it as expired before it raises the version.
 *
 * @param {Shopper} shopper
 * @param {Order} order
 */
export function keepOrder({ orders }, order) {
  const known = orders.get(order.id);
  if (
    !known ||
    order.version > known.version ||
    (order.version === known.version && isUnpaid(known))
  ) {
    orders.set(order.id, order);
  }
  changed();
}

/**
 * Lists the unpaid orders by their deadlines, and then the others with the latest change first.
 *
 * @param {Shopper} shopper
 */
export function ordersOf({ orders, olderOrders }) {
  const all = [...orders.values()];
  const unpaid = all.filter(isUnpaid);
  const ended = all.filter((order) => !isUnpaid(order));
  unpaid.sort((one, other) => Date.parse(one.expiresAt) - Date.parse(other.expiresAt));
  ended.sort((one, other) => Date.parse(other.updatedAt) - Date.parse(one.updatedAt));
  const mayHaveOlder = olderOrders.hasNextPage && ended.length >= ENDED_IN_AN_EVENT;
  return { orders: [...unpaid, ...ended], mayHaveOlder };
}

/** @param {Shopper} shopper */
export async function showOlderOrders(shopper) {
  const after = shopper.olderOrders.endCursor;
  const { nodes, pageInfo } = await call(PAGE, { after }, { signal: shopper.signal });
  for (const order of nodes) keepOrder(shopper, order);
  shopper.olderOrders = pageInfo;
}

/** @param {Shopper} shopper @param {Order} order */
export const pay = (shopper, order) => endOrder(shopper, order, "orderPaySandbox");

/** @param {Shopper} shopper @param {Order} order */
export const cancel = (shopper, order) => endOrder(shopper, order, "orderCancel");

/** @param {Shopper} shopper @param {Order} order @param {string} mutation */
async function endOrder(shopper, { id }, mutation) {
  const orderToken = orderTokens.get(id);
  const { order } = await call(
    `mutation($id: ID!) { ${mutation}(id: $id) { order { ${ORDER} } ${USER_ERRORS} } }`,
    { id },
    { orderToken },
  );
  keepOrder(shopper, order);
  if (!isUnpaid(order)) showToast(`Order ${order.number} is ${order.status.toLowerCase()}.`);
}
