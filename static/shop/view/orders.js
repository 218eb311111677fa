// Draws the orders. The one with the nearest deadline stays in view however the page is scrolled.

import { claim, forget } from "../store/guest-orders.js";
import { cancel, isGuests, isUnpaid, ordersOf, pay, showOlderOrders } from "../store/orders.js";
import { secondsUntil } from "../store/state.js";
import { askFirst, button } from "./controls.js";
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
  // Whoever signs in at this computer need not be the guest, and so must claim before they cancel.
  const mayBeAnothers = Boolean(shopper.viewer) && isGuests(shopper, order);
  const ownLook = isUnpaid(order) ? "card unpaid" : "card";
  const title = `Order ${order.number}`;
  return h(
    "article",
    {
      key: order.id,
      id: `order-${order.id}`,
      class: mayBeAnothers ? "card anothers" : ownLook,
      tabindex: -1,
      "aria-label": title,
    },
    h(
      "div",
      { class: "heading" },
      h("h3", {}, title),
      badge(order),
      isUnpaid(order) &&
        !mayBeAnothers &&
        button("Cancel", () => askToCancel(shopper, order), { class: "quiet" }),
    ),
    h("p", { class: "muted" }, summary(order)),
    parcels(order),
    isGuests(shopper, order) && guestNote(shopper, order),
    isUnpaid(order) &&
      button(`Pay ${price(order.total)} (sandbox)`, () => pay(shopper, order), {
        class: !mayBeAnothers && "primary",
      }),
  );
}

/** @param {Order} order */
function summary({ lines, total, discountCode }) {
  const items = lines.map((line) => lineText(line.quantity, line)).join(", ");
  return `${items} · ${price(total)}${discountCode ? ` with ${discountCode}` : ""}`;
}

/** @param {Shopper} shopper @param {Order} order */
function askToCancel(shopper, order) {
  const outcome = order.seckillId
    ? "Nobody wins a sale twice, so you cannot get it again in this sale."
    : "The items go back on sale, and not back into your cart.";
  const question = {
    title: `Cancel order ${order.number}?`,
    subject: summary(order),
    outcome,
    yes: "Cancel the order",
  };
  askFirst(question, () => cancel(shopper, order));
}

/**
 * A guest's order belongs to the browser, and so is never shown as the account's.
 *
 * @param {Shopper} shopper
 * @param {Order} order
 */
function guestNote(shopper, order) {
  return h(
    "div",
    { class: "receipt" },
    h("p", { class: "muted" }, "Ordered as a guest in this browser."),
    shopper.viewer && button("Add to my account", () => askToClaim(shopper, order)),
    !isUnpaid(order) &&
      button("Remove from this browser", () => askToForget(order), { class: "quiet" }),
  );
}

/** @param {Shopper} shopper @param {Order} order */
function askToClaim(shopper, order) {
  const outcome = `It moves to ${shopper.viewer?.email} for good, and a guest no longer finds it here.`;
  const question = {
    title: `Is order ${order.number} yours?`,
    subject: summary(order),
    outcome,
    yes: "Yes, add it",
  };
  askFirst(question, () => claim(shopper, order));
}

/** @param {Order} order */
function askToForget(order) {
  const outcome = "The shop keeps the order, but nobody can open it here again.";
  const question = {
    title: `Remove order ${order.number}?`,
    subject: summary(order),
    outcome,
    yes: "Remove it",
  };
  askFirst(question, () => forget(order));
}

/** @param {Order} order */
function badge({ status, paymentStatus, expiresAt }) {
  if (status === "PAID" && paymentStatus === "REFUNDED") {
    return h("span", { class: "badge" }, "Refunded");
  }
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
