// Takes a payment from a shopper who is present, on a Stripe Checkout page.

import { price } from "./pricing.js";
import { changeOrder, Refusal } from "./rushcart.js";
import { storefrontUrl } from "./settings.js";
import { isZero, stripe, stripeAmount } from "./stripe.js";

/** @typedef {import("./rushcart.js").Order} Order */

/**
 * Bank debits, transfers and vouchers take days to pay. The order would expire first, and a
 * seckill's order cannot be paid late, so the money would only have to be refunded.
 * @type {import("stripe").Stripe.Checkout.SessionCreateParams.ExcludedPaymentMethodType[]}
 */
const SLOW_PAYMENT_METHODS = [
  "acss_debit",
  "au_becs_debit",
  "bacs_debit",
  "boleto",
  "customer_balance",
  "konbini",
  "multibanco",
  "nz_bank_account",
  "oxxo",
  "sepa_debit",
  "sofort",
  "us_bank_account",
];

/**
 * Whether a payment attempt is a Checkout page, and not a free order's or the charge of a saved card.
 * @param {string} reference
 */
export const isSession = (reference) => reference.startsWith("cs_");

/**
 * Prices an order, begins its payment, and returns the page to send the shopper to.
 * @param {Order} unpaid
 */
export async function pay(unpaid) {
  const priced = await price(await stopPaying(unpaid));
  const session = isZero(priced.total) ? null : await openSession(priced);
  const attempt = { reference: session?.id ?? "free", expectedVersion: priced.version };
  try {
    await changeOrder("begin", { id: priced.id, input: { ...attempt, graceSeconds: 600 } });
  } catch (error) {
    if (session) await closeSession(session.id);
    throw error;
  }
  return session?.url ?? storefrontUrl;
}

/**
 * Closes the order's payment page, if it has one, so that the order can change again.
 * @param {Order} order
 */
export async function stopPaying(order) {
  const reference = order.paymentAttempt?.reference;
  if (!reference) return order;
  if (!isSession(reference) || !(await closeSession(reference))) {
    throw new Refusal("This order has been paid, or its payment is under way.");
  }
  return changeOrder("abort", { id: order.id, reference });
}

/** @param {Order} order */
function openSession({ id, number, total }) {
  const priceData = {
    currency: total.currencyCode.toLowerCase(),
    unit_amount: stripeAmount(total),
    product_data: { name: `Order ${number}` },
  };
  return stripe.checkout.sessions.create({
    mode: "payment",
    line_items: [{ quantity: 1, price_data: priceData }],
    excluded_payment_method_types: SLOW_PAYMENT_METHODS,
    // The session and its PaymentIntent each send an event, and whichever comes first can then pay.
    metadata: { order_id: id },
    payment_intent_data: { metadata: { order_id: id } },
    success_url: storefrontUrl,
    cancel_url: storefrontUrl,
  });
}

/**
 * Closes a Stripe Checkout session. Returns false if it has taken money, or still may.
 * @param {string} id
 */
export async function closeSession(id) {
  const session = await stripe.checkout.sessions.retrieve(id, { expand: ["payment_intent"] });
  if (session.status === "open") await stripe.checkout.sessions.expire(id);
  // A slow payment can fail days later. Its session stays "complete", and only the payment says so.
  const { status } = Object(session.payment_intent);
  return session.status !== "complete" || ["requires_payment_method", "canceled"].includes(status);
}
