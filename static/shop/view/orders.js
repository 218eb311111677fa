// Draws the orders. The one with the nearest deadline stays in view however the page is scrolled.

import { cancel, isUnpaid, ordersOf, pay, showOlderOrders } from "../store/orders.js";
import { secondsUntil } from "../store/state.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { clock, price } from "./format.js";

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
  const items = order.lines.map((line) => `${line.quantity} × ${line.name}`).join(", ");
  const total = price(order.total);
  return h(
    "article",
    { key: order.id, class: isUnpaid(order) ? "card unpaid" : "card" },
    h("div", { class: "heading" }, h("h3", {}, `Order ${order.number}`), badge(order)),
    h("p", { class: "muted" }, `${items} · ${total}`),
    isUnpaid(order) &&
      h(
        "div",
        { class: "actions" },
        button(`Pay ${total} (sandbox)`, () => pay(shopper, order), { class: "primary" }),
        button("Cancel", () => cancel(shopper, order), { class: "quiet" }),
      ),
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
