// Draws the orders. The one with the nearest deadline stays in view however the page is scrolled.

import {
  cancel,
  claim,
  forgetGuestOrder,
  isGuests,
  isUnpaid,
  ordersOf,
  pay,
  showOlderOrders,
} from "../store/orders.js";
import { secondsUntil } from "../store/state.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { clock, lineText, price } from "./format.js";
import { parcels } from "./parcels.js";

/**
 * @typedef {import("../store/state.js").Shopper} Shopper
 * @typedef {import("../store/orders.js").Order} Order
 */

const STATUS_LABELS = { PAID: "Paid", EXPIRED: "Expired", CANCELLED: "Cancelled" };

/** @param {Shopper} shopper */
export function orders(shopper) {
  const { orders, mayHaveOlder } = ordersOf(shopper);
  return [
    ...orders.map((order) => card(shopper, order)),
    mayHaveOlder && button("Show older orders", () => showOlderOrders(shopper)),
  ];
}

/** @param {Shopper} shopper @param {Order} order */
function card(shopper, order) {
  const items = order.lines.map((line) => lineText(line.quantity, line)).join(", ");
  const total = price(order.total);
  const code = order.discountCode ? ` with ${order.discountCode}` : "";
  return h(
    "article",
    { key: order.id, class: isUnpaid(order) ? "card unpaid" : "card" },
    h("div", { class: "heading" }, h("h3", {}, `Order ${order.number}`), badge(order)),
    h("p", { class: "muted" }, `${items} · ${total}${code}`),
    parcels(order),
    isGuests(order) && guestNote(shopper, order),
    isUnpaid(order) &&
      h(
        "div",
        { class: "actions" },
        button(`Pay ${total} (sandbox)`, () => pay(shopper, order), { class: "primary" }),
        button("Cancel", () => cancel(shopper, order), { class: "quiet" }),
      ),
  );
}

/**
 * A guest's order belongs to the browser, and so is never shown as the account's.
 *
 * @param {Shopper} shopper
 * @param {Order} order
 */
function guestNote(shopper, order) {
  const forget = () => forgetGuestOrder(shopper, order.id);
  return h(
    "div",
    { class: "receipt muted" },
    h("p", {}, "Ordered as a guest in this browser."),
    shopper.viewer && button("Add to my account", () => claim(shopper, order)),
    !isUnpaid(order) && button("Remove from this browser", forget, { class: "quiet" }),
  );
}

/** @param {Order} order */
function badge({ status, expiresAt }) {
  if (status !== "PENDING_PAYMENT") {
    return h("span", { class: status === "PAID" ? "badge good" : "badge" }, STATUS_LABELS[status]);
  }
  // Only the shop can say that it has expired: a payment may have come in at the last moment.
  const secondsLeft = secondsUntil(expiresAt);
  return h(
    "span",
    { class: "badge warning" },
    secondsLeft > 0 ? `${clock(secondsLeft)} to pay` : "Time is up",
  );
}
