// Shows where the shopper's ticket for a sale stands, and the button for their next step.

import { isUnpaid, pay } from "../../store/orders.js";
import { secondsUntil, state } from "../../store/state.js";
import { chosenSku, heldTicket, orderOf, takePart, ticketFor } from "../../store/tickets.js";
import { askToSignIn } from "../account.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { clock, timeOfDay } from "../format.js";

/** @typedef {import("../../store/sales.js").Sale} Sale */

/** @type {Record<string, string>} */
const REJECTION_TEXTS = {
  ENDED: "The sale ended before a unit was free for you.",
  WITHDRAWN: "You gave up your place.",
  INTERRUPTED: "A fault on our side lost your place. Nothing was charged, and you may try again.",
};
const ORDER_TEXTS = {
  PENDING_PAYMENT: "You got one! Pay in time to keep it.",
  PAID: "You got one, and it is paid for.",
  EXPIRED: "Your order expired, and its unit is gone. Nobody wins a sale twice.",
  CANCELLED: "Your order was cancelled, and its unit is gone. Nobody wins a sale twice.",
};

/** @param {Sale} sale */
export function ticketControls(sale) {
  const ticket = ticketFor(sale);
  const isWon = /^(PENDING_PAYMENT|PAID)$/.test(orderOf(ticket)?.status ?? "");
  return h(
    "div",
    { class: "ticket" },
    nextStep(sale),
    h("p", { role: "status", class: isWon ? "news good" : "news" }, ticket && describe(ticket)),
    timeToPay(sale),
  );
}

/** Says, before anybody enters or waits, how soon they would have to pay. @param {Sale} sale */
function timeToPay(sale) {
  const { draw, startsAt, stock, paymentWindowSeconds } = sale;
  if (stock.state === "ENDED") return null;
  const toPay = `${duration(paymentWindowSeconds)} to pay`;
  if (draw && !draw.drawnAt) {
    const drawnAt = timeOfDay(draw.beacon?.dueAt ?? startsAt);
    return h("p", { class: "muted" }, `Be back at ${drawnAt}: a winner has ${toPay}.`);
  }
  const ticket = heldTicket(sale);
  const isGone = stock.items.find(({ sku }) => sku === chosenSku(sale))?.available === 0;
  const mayWait = ticket ? ticket.status === "WAITLISTED" : isGone;
  return mayWait && h("p", { class: "muted" }, `If your turn comes, you have ${toPay}.`);
}

/** Rounds down, so that nobody counts on more time than they have. @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${seconds} seconds`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} minutes`;
  return `${Math.floor(seconds / 3600)} hours`;
}

/** @param {import("../../store/tickets.js").Ticket} ticket */
function describe(ticket) {
  const order = orderOf(ticket);
  switch (ticket.status) {
    case "ENTERED":
      return "You are in the draw.";
    case "WAITLISTED":
      return `You are number ${ticket.waitlistPosition} on the waitlist.`;
    case "QUEUED":
      return "You are in. Your order is being written…";
    case "CONFIRMED":
      return order ? ORDER_TEXTS[order.status] : "You got one. It is among your orders.";
    default:
      // The API may add codes, so for one that we do not know we show its own words.
      return REJECTION_TEXTS[ticket.rejectionCode ?? ""] ?? ticket.rejectionReason;
  }
}

/** @param {Sale} sale */
function nextStep(sale) {
  const ticket = heldTicket(sale);
  if (!ticket) return firstStep(sale);
  if (ticket.status === "ENTERED") {
    if (haveEntriesClosed(sale)) return disabledButton("Entries have closed");
    return button("Withdraw", takePartAction(sale, "seckillWithdraw"));
  }
  if (ticket.status === "WAITLISTED") {
    return button("Leave the waitlist", takePartAction(sale, "seckillWaitlistLeave"));
  }
  const { shopper } = state;
  const order = orderOf(ticket);
  if (!shopper || !order || !isUnpaid(order)) return null;
  const secondsLeft = secondsUntil(order.expiresAt);
  if (secondsLeft <= 0) return disabledButton("Time is up");
  const props = { key: "pay", class: "primary" };
  return button(`Pay within ${clock(secondsLeft)} (sandbox)`, () => pay(shopper, order), props);
}

/** The button for a shopper who has no ticket. @param {Sale} sale */
function firstStep(sale) {
  const { stock } = sale;
  const awaitsDraw = sale.draw && !sale.draw.drawnAt;
  const secondsToOpening = secondsUntil((awaitsDraw && sale.draw?.entriesOpenAt) || sale.startsAt);
  const sku = chosenSku(sale);
  const primary = { class: "primary" };

  if (stock.state === "ENDED") return disabledButton("Ended");
  if (stock.state === "PAUSED") return disabledButton("Paused");
  if (secondsToOpening > 0) return disabledButton(`Opens in ${clock(secondsToOpening)}`);
  // A real shop signs a pass for its members, and sends it along as `pass`.
  if (sale.passRequired) return disabledButton("For pass holders only");
  if (awaitsDraw && haveEntriesClosed(sale)) return disabledButton("Entries have closed");
  if (!sku) return disabledButton("Choose a size");
  if (awaitsDraw)
    return button("Enter the draw", takePartAction(sale, "seckillEnter", sku), primary);
  if (stock.state === "SCHEDULED") return disabledButton("Opening…");
  if (stock.items.find((item) => item.sku === sku)?.available) {
    return button("Buy now", takePartAction(sale, "seckillBuy", sku), primary);
  }
  return button("Join the waitlist", takePartAction(sale, "seckillWaitlistJoin", sku));
}

/** @param {Sale} sale */
const haveEntriesClosed = ({ draw }) => draw && secondsUntil(draw.entriesCloseAt) <= 0;

/** The button's label says why nothing can be done now. @param {string} reason */
const disabledButton = (reason) => button(reason, null, { key: "none" });

/**
 * Returns a button's action, which sends `mutation`, or asks a guest to sign in first.
 *
 * @param {Sale} sale
 * @param {Parameters<typeof takePart>[2]} mutation
 * @param {string} [sku]
 */
function takePartAction(sale, mutation, sku) {
  const { shopper } = state;
  return shopper && (shopper.viewer ? () => takePart(shopper, sale, mutation, sku) : askToSignIn);
}
