// Handles Rushcart's events.

import { closeSession, isSession } from "./checkout.js";
import { chargeWinner } from "./draw.js";
import { stripe, stripeAmount } from "./stripe.js";

const MAX_REFUND_ATTEMPTS = 3;
/**
 * Stripe's reasons to refuse a refund that no retry changes. A payment that is still owed stays
 * among Rushcart's refunds due, for a person.
 */
const FINAL_REFUSALS = [
  "amount_too_large",
  "charge_already_refunded",
  "charge_disputed",
  "charge_not_refundable",
  "refund_disputed_payment",
];

/**
 * Rushcart sends an event again until this succeeds, so each step is safe to repeat.
 * @param {any} event
 */
export async function handle({ id, type, data: { order, payment, amountDue } }) {
  if (type === "order.created" && order.seckillId) await chargeWinner(order);
  if (type === "order.expired" || type === "order.cancelled") {
    const reference = order.paymentAttempt?.reference;
    if (reference && isSession(reference)) await closeSession(reference);
  }
  // Money that names no order of ours is left for a person to look at.
  if (type === "payment.refund_due" && payment.provider === "stripe" && order) {
    const earlierRefunds = order.refunds.filter(
      (/** @type {any} */ refund) => refund.paymentId === payment.id,
    );
    // So is a payment whose refund keeps failing.
    if (earlierRefunds.length >= MAX_REFUND_ATTEMPTS) return;
    // Stripe refunds all that is left by default, and knows nothing of what staff gave back.
    const due = { amount: amountDue, currencyCode: payment.currencyCode };
    const amount = amountDue === payment.amount ? undefined : stripeAmount(due);
    // A refund that fails brings a new event, and so a new key.
    await stripe.refunds
      .create({ payment_intent: payment.reference, amount }, { idempotencyKey: id })
      .catch((error) => {
        if (!FINAL_REFUSALS.includes(error.code)) throw error;
      });
  }
}
