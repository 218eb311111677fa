// A stand-in for Stripe: the few calls of its API that a shop's server makes, and its webhooks.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after } from "node:test";
import Stripe from "stripe";

export const STRIPE_SECRET = "whsec_the_secret_of_a_stripe_endpoint";

/** Posts an event to a shop, signed by Stripe's SDK. `envelope` may set `created` and `livemode`. */
export async function sendStripeEvent(shop, type, object, envelope = {}) {
  const created = Math.floor(Date.now() / 1000);
  const payload = JSON.stringify({ type, created, livemode: true, data: { object }, ...envelope });
  const signature = Stripe.webhooks.generateTestHeaderString({ payload, secret: STRIPE_SECRET });
  const response = await fetch(`${shop.url}/webhooks/stripe`, {
    method: "POST",
    headers: { "stripe-signature": signature },
    body: payload,
  });
  const answer = await response.json();
  assert.equal(response.status, 200, answer.error);
  return answer;
}

const refusal = (code) => ({ error: { type: "invalid_request_error", code } });
const HTTP_STATUS = { invalid_request_error: 400, card_error: 402, api_error: 500 };

/** The part of the API that saves cards and charges them later. */
function savedCards(shop) {
  /** Each card with its customer, and with what its next charges meet before one succeeds. */
  const cards = new Map();
  /** @type {Map<string, any>} */
  const intents = new Map();

  function createIntent(form) {
    const { customer, payment_method, currency, amount } = Object.fromEntries(form);
    if (cards.get(payment_method)?.customer !== customer) return refusal();
    const id = `pi_${randomUUID()}`;
    const metadata = { order_id: form.get("metadata[order_id]") };
    const money = { currency, amount: Number(amount), amount_received: 0 };
    intents.set(id, { id, status: "requires_confirmation", payment_method, metadata, ...money });
    return intents.get(id);
  }

  async function confirm(intent, form) {
    assert.equal(form.get("off_session"), "true");
    if (intent.status === "succeeded") return refusal("payment_intent_unexpected_state");
    const card = cards.get(intent.payment_method);
    const outcome = card.outcomes.shift();
    if (outcome === "detached") card.customer = null;
    if (!card.customer) return refusal();
    if (outcome === "outage") return { error: { type: "api_error" } };
    if (outcome && outcome !== "lost answer") {
      intent.status = "requires_payment_method";
      return { error: { type: "card_error", code: outcome, payment_intent: intent } };
    }
    Object.assign(intent, { status: "succeeded", amount_received: intent.amount });
    await sendStripeEvent(shop, "payment_intent.succeeded", intent);
    return outcome ? { error: { type: "api_error" } } : intent;
  }

  return {
    /** Returns nothing for a call that is not about saved cards. */
    answer(path, form) {
      if (path === "/v1/customers") return { id: `cus_${randomUUID()}` };
      if (path === "/v1/payment_intents") return createIntent(form);
      const [, id, action] = path.match(/^\/v1\/payment_intents\/([^/]+)(\/confirm)?$/) ?? [];
      return action ? confirm(intents.get(id), form) : intents.get(id);
    },
    save(session, outcomes) {
      const { customer } = session;
      const payment_method = { id: `pm_${randomUUID()}`, customer, outcomes };
      cards.set(payment_method.id, payment_method);
      const setup_intent = { status: "succeeded", customer, payment_method };
      Object.assign(session, { status: "complete", setup_intent });
      return payment_method.id;
    },
    detach: (card) => Object.assign(cards.get(card), { customer: null }),
    chargesOf: (card) =>
      [...intents.values()]
        .filter((one) => one.payment_method === card && one.status === "succeeded")
        .map((one) => `${one.amount} ${one.currency}`),
  };
}

/** Starts the API, whose webhooks go to this shop. */
export async function startStripe(shop) {
  /** @type {Map<string, Partial<Stripe.Checkout.Session>>} */
  const sessions = new Map();
  /** @type {Map<string, Partial<Stripe.Refund>>} The refunds by their idempotency key. */
  const refunds = new Map();
  /** @type {Map<string, Partial<Stripe.PaymentIntent>>} */
  const intents = new Map();

  /** @type {Map<string, string>} The error code with which to refuse the next refund of a payment. */
  const refusals = new Map();
  /** @type {string[]} The payment of each request for a refund. */
  const refundRequests = [];

  const cards = savedCards(shop);

  function createSession(form) {
    const id = `cs_${randomUUID()}`;
    const price = "line_items[0][price_data]";
    sessions.set(id, {
      id,
      url: `https://checkout.stripe.test/${id}`,
      status: "open",
      payment_status: "unpaid",
      payment_intent: null,
      customer: form.get("customer"),
      success_url: form.get("success_url"),
      metadata: Object.fromEntries(
        [...form]
          .filter(([name]) => name.startsWith("metadata["))
          .map(([name, value]) => [name.slice("metadata[".length, -1), value]),
      ),
      amount_total: Number(form.get(`${price}[unit_amount]`)),
      currency: form.get(`${price}[currency]`),
      excluded_payment_method_types: [...form]
        .filter(([name]) => name.startsWith("excluded_payment_method_types["))
        .map(([, type]) => type),
    });
    return sessions.get(id);
  }

  async function refund(payment_intent, key = randomUUID(), amount = 0) {
    const paid = [...sessions.values()].find((one) => one.payment_intent === payment_intent);
    if (!refunds.has(key)) {
      const money = { amount: amount || paid.amount_total, currency: paid.currency };
      refunds.set(key, { id: `re_${randomUUID()}`, status: "succeeded", payment_intent, ...money });
      await sendStripeEvent(shop, "refund.created", refunds.get(key));
    }
    return refunds.get(key);
  }

  async function answer(request) {
    const form = new URLSearchParams(await text(request));
    const aboutCards = cards.answer(request.url, form);
    if (aboutCards) return aboutCards;
    if (request.url === "/v1/checkout/sessions") return createSession(form);
    if (request.url === "/v1/refunds") {
      const payment = form.get("payment_intent");
      refundRequests.push(payment);
      const code = refusals.get(payment);
      if (refusals.delete(payment)) return refusal(code);
      return refund(payment, request.headers["idempotency-key"], Number(form.get("amount")));
    }
    const { pathname, search } = new URL(request.url, "http://127.0.0.1");
    const [, id, expire] = pathname.match(/^\/v1\/checkout\/sessions\/([^/]+)(\/expire)?$/);
    const session = sessions.get(id);
    if (!session) return refusal("resource_missing");
    if (search.includes("payment_intent")) {
      return { ...session, payment_intent: intents.get(session.payment_intent) ?? null };
    }
    if (!expire) return session;
    // Only an open session can be expired.
    return session.status === "open" ? Object.assign(session, { status: "expired" }) : refusal();
  }

  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(HTTP_STATUS[body.error?.type] ?? 200, {
      "content-type": "application/json",
      "stripe-should-retry": "false",
    });
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${Object(server.address()).port}`,
    sessionsOf: (orderId) =>
      [...sessions.values()].filter((one) => one.metadata.order_id === orderId),
    /**
     * The shopper saves a card on the page at `url`. Returns the card's id, and the address that the
     * page leads back to. Each of `outcomes` is what one charge of the card meets: a decline's code,
     * "outage", "detached" for a card that has just been removed, or "lost answer" for a charge that
     * succeeds and is answered with an error.
     */
    saveCard(url, outcomes = []) {
      const session = [...sessions.values()].find((one) => one.url === url);
      const back = session.success_url.replace("{CHECKOUT_SESSION_ID}", session.id);
      return { card: cards.save(session, outcomes), back: new URL(back) };
    },
    /** What has been taken from a saved card, such as `["1190 usd"]`. */
    chargesOf: cards.chargesOf,
    detachCard: cards.detach,
    /** Refunds a payment as an admin would on Stripe's dashboard. */
    refund,
    refundRequests,
    /** Answers the next request to refund this payment with an error of this code. */
    refuseRefund: (payment_intent, code) => refusals.set(payment_intent, code),
    /** Fails the latest refund of a payment. */
    failRefund(payment_intent) {
      const last = [...refunds.values()].findLast((one) => one.payment_intent === payment_intent);
      return sendStripeEvent(shop, "refund.failed", Object.assign(last, { status: "failed" }));
    },
    /** The shopper pays by debit. Returns a function that makes it fail. */
    debit(session) {
      const intent = { id: `pi_${randomUUID()}`, status: "processing" };
      intents.set(intent.id, intent);
      Object.assign(session, { status: "complete", payment_intent: intent.id });
      return () => Object.assign(intent, { status: "requires_payment_method" });
    },
    /** The shopper pays. Returns a function that delivers the webhook. */
    pay(session) {
      assert.equal(session.status, "open");
      const payment_intent = `pi_${randomUUID()}`;
      intents.set(payment_intent, { id: payment_intent, status: "succeeded" });
      Object.assign(session, { status: "complete", payment_status: "paid", payment_intent });
      return () => sendStripeEvent(shop, "checkout.session.completed", session);
    },
  };
}
