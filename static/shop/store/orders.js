// Follows the account's orders from any device, and lists, pays and cancels orders. Those that a
// guest placed in this browser are kept apart, and guest-orders.js follows them.

import { ATTRIBUTES, call, MONEY, USER_ERRORS } from "../api.js";
import { refresh } from "./live.js";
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
 * @property {string | null} seckillId
 * @property {string} expiresAt
 * @property {string} updatedAt
 * @property {import("../api.js").Money} total
 * @property {OrderLine[]} lines
 * @property {string | null} discountCode
 * @property {string} paymentStatus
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

export const ORDER = `id number version status seckillId expiresAt updatedAt
  total { ${MONEY} } discountCode lines { id name ${ATTRIBUTES} quantity quantityDue }
  paymentStatus fulfillmentStatus
  fulfillments { reference carrier trackingNumber trackingUrl lines { lineId quantity } }`;
export const WATCH_ORDERS = `subscription { ordersUpdated { ${ORDER} } }`;
const READ = `query($id: ID!) { order(id: $id) { ${ORDER} } }`;
const PAGE = `query($after: String) {
  orders(first: 20, after: $after) { nodes { ${ORDER} } pageInfo { hasNextPage endCursor } }
}`;
/** How many ended orders `ordersUpdated` sends. */
const ENDED_IN_AN_EVENT = 10;

/** @param {Order} order */
export const isUnpaid = (order) => order.status === "PENDING_PAYMENT";

/** Whether the order is a guest's, and not the account's. @param {Shopper} shopper @param {Order} order */
export const isGuests = ({ orders }, { id }) => !orders.has(id);

/** @param {Shopper} shopper */
export function followOrders(shopper) {
  if (!shopper.viewer) return;
  shopper.watch("orders", WATCH_ORDERS, {}, (orders) => keepAccountOrders(shopper, orders));
}

/** @param {Shopper} shopper @param {Order[]} orders */
function keepAccountOrders(shopper, orders) {
  for (const order of orders) keepOrder(shopper.orders, order);
  // An order that ended while the page was cut off may have dropped out of the list since.
  for (const { id } of [...shopper.orders.values()].filter(isUnpaid)) {
    if (orders.some((order) => order.id === id)) continue;
    call(READ, { id }, { signal: shopper.signal }).then(
      (order) => order && keepOrder(shopper.orders, order),
    );
  }
  // An order takes stock or gives it back, and may end the chance to undo a merge.
  refresh("products", "cart", "merges");
}

/**
 * Stores an order that the shop has sent. Events and answers overtake each other, so the version
 * says which is newer. An unpaid order is also replaced at the same version, because the shop shows
 * it as expired before it raises the version.
 *
 * @param {Map<string, Order>} orders
 * @param {Order} order
 */
export function keepOrder(orders, order) {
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
 * Lists the unpaid orders and then the others. Among each, the account's come before a guest's.
 *
 * @param {Shopper} shopper
 */
export function ordersOf(shopper) {
  const own = byUrgency([...shopper.orders.values()]);
  // Another tab may have removed or claimed a guest's order, and with it the token.
  const isStillGuests = (/** @type {Order} */ order) =>
    isGuests(shopper, order) && orderTokens.get(order.id);
  const guests = byUrgency([...shopper.guestOrders.values()].filter(isStillGuests));
  return {
    orders: [...own.unpaid, ...guests.unpaid, ...own.ended, ...guests.ended],
    mayHaveOlder: shopper.olderOrders.hasNextPage && own.ended.length >= ENDED_IN_AN_EVENT,
  };
}

/** Sorts unpaid orders by their deadlines, and others with the latest change first. @param {Order[]} orders */
function byUrgency(orders) {
  const unpaid = orders.filter(isUnpaid);
  const ended = orders.filter((order) => !isUnpaid(order));
  unpaid.sort((one, other) => Date.parse(one.expiresAt) - Date.parse(other.expiresAt));
  ended.sort((one, other) => Date.parse(other.updatedAt) - Date.parse(one.updatedAt));
  return { unpaid, ended };
}

/** @param {Shopper} shopper */
export async function showOlderOrders(shopper) {
  const after = shopper.olderOrders.endCursor;
  const { nodes, pageInfo } = await call(PAGE, { after }, { signal: shopper.signal });
  for (const order of nodes) keepOrder(shopper.orders, order);
  shopper.olderOrders = pageInfo;
}

/** @param {Shopper} shopper @param {Order} order */
export const pay = (shopper, order) => endOrder(shopper, order, "orderPaySandbox");

/** @param {Shopper} shopper @param {Order} order */
export const cancel = (shopper, order) => endOrder(shopper, order, "orderCancel");

/** @param {Shopper} shopper @param {Order} shown @param {string} mutation */
async function endOrder(shopper, shown, mutation) {
  const orderToken = isGuests(shopper, shown) ? orderTokens.get(shown.id) : undefined;
  const { order } = await call(
    `mutation($id: ID!) { ${mutation}(id: $id) { order { ${ORDER} } ${USER_ERRORS} } }`,
    { id: shown.id },
    { orderToken },
  );
  keepOrder(orderToken ? shopper.guestOrders : shopper.orders, order);
  if (!isUnpaid(order)) showToast(`Order ${order.number} is ${order.status.toLowerCase()}.`);
}
