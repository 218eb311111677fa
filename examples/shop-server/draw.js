// Saves an entrant's card, and charges it if they win the draw.
//
// The entry names its card in an attribute, which the shopper's browser sets and so can be anything.
// Only this server can write a Checkout session's metadata, so that decides whose card it is.

import { isSession } from "./checkout.js";
import { price } from "./pricing.js";
import { changeOrder, Refusal, readOrder } from "./rushcart.js";
import { apiKey, storefrontUrl } from "./settings.js";
import { isZero, stripe, stripeAmount } from "./stripe.js";

/** @typedef {import("./rushcart.js").Order} Order */
/** @typedef {{ customer: string, payment_method: string }} Card */
/**
 * An order as an event has it.
 * @typedef {{ id: string, seckillId: string, customer: { subject: string | null },
 *   attributes: { key: string, value: string }[] }} WonOrder
 */

/**
 * Returns the page on which a customer saves a card for one sale. It leads back to the storefront
 * with `?card=…`, which the storefront passes to `seckillEnter` as the attribute `card`.
 * @type {(subject: string, sale: string | null) => Promise<string | null>}
 */
export async function saveCard(subject, sale) {
  if (!sale || !/^[\da-f-]{36}$/.test(sale)) throw new Refusal("Name the sale by its id.");
  const customer = await stripe.customers.create({ metadata: { subject } });
  const session = await stripe.checkout.sessions.create({
    mode: "setup",
    customer: customer.id,
    allowed_payment_method_types: ["card"],
    metadata: { subject, sale },
    success_url: `${storefrontUrl}?card={CHECKOUT_SESSION_ID}`,
    cancel_url: storefrontUrl,
  });
  return session.url;
}

/**
 * Charges a winner's saved card. If that cannot be done, it cancels the order, and Rushcart gives
 * the unit to the next in rank. A winner who entered without a card pays as any shopper does.
 *
 * The event may come twice, or again after a crash, so each step starts from the order as it is now.
 * @param {WonOrder} won
 */
export async function chargeWinner(won) {
  const sessionId = won.attributes.find(({ key }) => key === "card")?.value;
  if (sessionId === undefined) return;
  const order = await readOrder(apiKey, won.id);
  if (order?.status !== "PENDING_PAYMENT") return;
  const cancel = () => changeOrder("cancel", { id: order.id });

  const card = await cardSavedFor(won, sessionId);
  let reference = order.paymentAttempt?.reference;
  if (!reference) {
    if (!card || !order.shippingAddress) return cancel();
    reference = await beginPayment(order, card);
  }
  // A free order is paid by now, and a winner who has opened a payment page is left to use it.
  if (reference === "free" || isSession(reference)) return;
  if (await isDeclined(reference, card)) await cancel();
}

/**
 * Returns the card of a Checkout session, if this very customer saved it for this very sale,
 * and it is still saved.
 * @type {(won: WonOrder, sessionId: string) => Promise<Card | null>}
 */
async function cardSavedFor({ customer, seckillId }, sessionId) {
  if (!/^cs_[\w-]+$/.test(sessionId)) return null;
  const session = await stripe.checkout.sessions
    .retrieve(sessionId, { expand: ["setup_intent.payment_method"] })
    .catch((error) => {
      if (error.code !== "resource_missing") throw error;
    });
  const { subject, sale } = session?.metadata ?? {};
  if (subject !== customer.subject || sale !== seckillId) return null;
  const setup = Object(session?.setup_intent);
  if (setup.status !== "succeeded") return null;
  // Stripe's refusal of a detached card has no code to tell it by, so this looks at the card itself.
  const saved = setup.payment_method;
  return saved?.customer ? { customer: saved.customer, payment_method: saved.id } : null;
}

/**
 * Prices the order and begins its payment, and returns the attempt's reference. No money moves yet:
 * an order has one attempt at a time, so only one PaymentIntent is ever confirmed for it.
 * @type {(unpriced: Order, card: Card) => Promise<string>}
 */
async function beginPayment(unpriced, card) {
  const { id, version, total } = await price(unpriced);
  let reference = "free";
  if (!isZero(total)) {
    const intent = await stripe.paymentIntents.create({
      ...card,
      amount: stripeAmount(total),
      currency: total.currencyCode.toLowerCase(),
      allowed_payment_method_types: ["card"],
      metadata: { order_id: id },
    });
    reference = intent.id;
  }
  const input = { reference, expectedVersion: version, graceSeconds: 60 };
  await changeOrder("begin", { id, input });
  return reference;
}

/**
 * Confirms a PaymentIntent, unless that has been done. Stripe's webhook tells Rushcart of a success.
 * @type {(id: string, card: Card | null) => Promise<boolean>}
 */
async function isDeclined(id, card) {
  let intent = await stripe.paymentIntents.retrieve(id);
  if (card && intent.status === "requires_confirmation") {
    intent = await stripe.paymentIntents.confirm(id, { off_session: true }).catch((error) => {
      // Only a decline costs the winner their order. After any other fault, the event comes again.
      if (error.type !== "StripeCardError") throw error;
      return stripe.paymentIntents.retrieve(id);
    });
  }
  return !["succeeded", "processing"].includes(intent.status);
}
