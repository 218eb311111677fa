// The server that a shop writes beside Rushcart. It holds the secrets that a browser must not:
// it vouches for customers, prices their orders, and deals with Stripe.
// docs/shop-server.md takes you through it.

import { createHash, createHmac, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import Stripe from "stripe";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */
/** @typedef {{ amount: string, currencyCode: string }} Money */
/**
 * @typedef {{ id: string, number: string, version: number, subtotal: Money, total: Money,
 *   shippingAddress: { countryCode: string } | null,
 *   paymentAttempt: { reference: string } | null }} Order
 */

/** @param {string} name */
function setting(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

const rushcartUrl = setting("RUSHCART_URL");
const apiKey = setting("RUSHCART_API_KEY");
const jwtSecret = setting("RUSHCART_JWT_SECRET");
const passSecret = setting("RUSHCART_PASS_SECRET");
const inviteCode = setting("INVITE_CODE");
const storefrontUrl = setting("STOREFRONT_URL");
const eventWebhook = new Webhook(setting("RUSHCART_EVENT_WEBHOOK_SECRET"));
const stripeUrl = new URL(process.env.STRIPE_URL ?? "https://api.stripe.com");
const stripe = new Stripe(setting("STRIPE_SECRET_KEY"), {
  host: stripeUrl.hostname,
  port: stripeUrl.port || 443,
  protocol: stripeUrl.protocol === "http:" ? "http" : "https",
});

/** An error whose message is meant for the shopper. */
class Refusal extends Error {}

// Calling Rushcart

const ORDER = `id number version subtotal { amount currencyCode } total { amount currencyCode }
  shippingAddress { countryCode } paymentAttempt { reference }`;

/**
 * Runs an operation, and returns its one field.
 * @type {(token: string, query: string, variables: object) => Promise<any>}
 */
async function graphql(token, query, variables) {
  const response = await fetch(`${rushcartUrl}/graphql`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ query, variables }),
    signal: AbortSignal.timeout(10_000),
  });
  const { data, errors } = Object(await response.json());
  if (errors?.[0].extensions?.code === "UNAUTHENTICATED" && token !== apiKey) {
    throw new Refusal(errors[0].message);
  }
  if (errors) throw new Error(errors[0].message);
  return Object.values(data)[0];
}

const ORDER_CHANGES = {
  price: `($id: ID!, $charges: [AdjustmentInput!]!, $version: Int) {
    orderAdjustmentsSet(id: $id, adjustments: $charges, expectedVersion: $version)`,
  begin: "($id: ID!, $input: PaymentBeginInput!) { orderPaymentBegin(id: $id, input: $input)",
  abort: "($id: ID!, $reference: String!) { orderPaymentAbort(id: $id, reference: $reference)",
};

/**
 * Changes an order with the shop's API key, and returns it as it is afterwards.
 * @type {(name: keyof typeof ORDER_CHANGES, variables: object) => Promise<Order>}
 */
async function changeOrder(name, variables) {
  const query = `mutation${ORDER_CHANGES[name]} { order { ${ORDER} } userErrors { message } } }`;
  const { order, userErrors } = await graphql(apiKey, query, variables);
  if (userErrors.length > 0) throw new Refusal(userErrors[0].message);
  return order;
}

// Vouching for customers

/**
 * Makes an HS256 JWT that is good for 15 minutes.
 * @type {(claims: object, secret: string) => string}
 */
function signJwt(claims, secret) {
  const signed = [{ alg: "HS256" }, { ...claims, exp: Math.floor(Date.now() / 1000) + 900 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

/**
 * Returns the customer's id. Here each browser is a customer; put your own sign-in in its place.
 * @type {(request: Request, response: Response) => string}
 */
function customerOf(request, response) {
  const cookie = request.headers.cookie?.match(/(?:^|; )customer=([\w-]+)/)?.[1] ?? randomUUID();
  response.setHeader("set-cookie", `customer=${cookie}; HttpOnly; Secure; SameSite=Strict`);
  return createHash("sha256").update(cookie).digest("hex");
}

/**
 * Reads an order with the shopper's own token, which proves that it is theirs. A guest sends their
 * order token, and for anybody else this signs one for the customer whose id is `sub`.
 * @type {(request: Request, sub: string, id: string | null) => Promise<Order>}
 */
async function ownOrder(request, sub, id) {
  const orderToken = request.headers.authorization?.match(/^Bearer (\S+)$/i)?.[1];
  const query = `query($id: ID!) { order(id: $id) { ${ORDER} } }`;
  const order = await graphql(orderToken ?? signJwt({ sub }, jwtSecret), query, { id: id ?? "" });
  if (!order) throw new Refusal("There is no such order.");
  return order;
}

// Taking payments

/**
 * Stripe counts these currencies with other decimals than ISO 4217, which Rushcart follows.
 * @type {Record<string, number>}
 */
const STRIPE_DECIMALS = { ISK: 2, UGX: 2, MGA: 0 };

/**
 * Bank debits, transfers and vouchers take days to pay. The order would expire first, and a
 * seckill's order cannot be paid late, so the money would only have to be refunded.
 * @type {Stripe.Checkout.SessionCreateParams.ExcludedPaymentMethodType[]}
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
 * Rushcart writes every amount with all of its currency's decimals.
 * @param {Money} money
 */
const decimalsOf = (money) => money.amount.split(".")[1]?.length ?? 0;

/** @param {Money} money */
const isZero = (money) => Number(money.amount) === 0;

/**
 * Returns an amount in Stripe's smallest unit for its currency.
 * @param {Money} money
 */
function stripeAmount(money) {
  const decimals = STRIPE_DECIMALS[money.currencyCode] ?? decimalsOf(money);
  // Moving the point in the text is exact, where multiplying a float is not.
  const units = Number(`${money.amount}e${decimals}`);
  if (!Number.isSafeInteger(units)) {
    throw new Refusal(`Stripe cannot charge ${money.amount} ${money.currencyCode}.`);
  }
  return units;
}

/**
 * Each order has its own currency, and Rushcart converts nothing, so a fixed charge needs an amount
 * for each currency. In any other, this shop charges a tenth of the subtotal.
 * @type {Record<string, number>}
 */
const SHIPPING_ABROAD = { EUR: 12.9, USD: 14.9, JPY: 2200 };

/**
 * Works out shipping and tax for a German shop, whose prices include VAT and which ships for free
 * within Germany.
 * @param {Order} order
 */
function charges({ shippingAddress, subtotal }) {
  if (!shippingAddress) throw new Refusal("Give a shipping address first.");
  // A charge may have only the decimals that both Rushcart and Stripe allow.
  const decimals = Math.min(
    decimalsOf(subtotal),
    STRIPE_DECIMALS[subtotal.currencyCode] ?? Infinity,
  );
  if (shippingAddress.countryCode !== "DE") {
    const shipping = SHIPPING_ABROAD[subtotal.currencyCode] ?? Number(subtotal.amount) / 10;
    return [{ kind: "SHIPPING", label: "Shipping abroad", amount: shipping.toFixed(decimals) }];
  }
  const vat = (Number(subtotal.amount) * 19) / 119;
  return [{ kind: "TAX", label: "VAT 19%", amount: vat.toFixed(decimals), included: true }];
}

/**
 * Prices an order, begins its payment, and returns the page to send the shopper to.
 * @param {Order} unpaid
 */
async function pay(unpaid) {
  const order = await stopPaying(unpaid);
  const { id, version } = order;
  const priced = await changeOrder("price", { id, version, charges: charges(order) });
  const session = isZero(priced.total) ? null : await openSession(priced);
  const attempt = { reference: session?.id ?? "free", expectedVersion: priced.version };
  try {
    await changeOrder("begin", { id, input: { ...attempt, graceSeconds: 600 } });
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
async function stopPaying(order) {
  const reference = order.paymentAttempt?.reference;
  if (!reference) return order;
  if (isZero(order.total) || !(await closeSession(reference))) {
    throw new Refusal("This order has been paid, or its payment is under way.");
  }
  return changeOrder("abort", { id: order.id, reference });
}

/** @param {Order} order */
function openSession({ id, number, total }) {
  const price = {
    currency: total.currencyCode.toLowerCase(),
    unit_amount: stripeAmount(total),
    product_data: { name: `Order ${number}` },
  };
  return stripe.checkout.sessions.create({
    mode: "payment",
    line_items: [{ quantity: 1, price_data: price }],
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
async function closeSession(id) {
  const session = await stripe.checkout.sessions.retrieve(id, { expand: ["payment_intent"] });
  if (session.status === "open") await stripe.checkout.sessions.expire(id);
  // A slow payment can fail days later. Its session stays "complete", and only the payment says so.
  const { status } = Object(session.payment_intent);
  return session.status !== "complete" || ["requires_payment_method", "canceled"].includes(status);
}

// Handling Rushcart's events

const MAX_EVENT_BYTES = 4 * 1024 * 1024;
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
async function handle({ id, type, data: { order, payment, amountDue } }) {
  if ((type === "order.expired" || type === "order.cancelled") && order.paymentAttempt) {
    await closeSession(order.paymentAttempt.reference);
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

// Serving HTTP

/** @type {(request: Request, response: Response) => Promise<object | undefined>} */
async function route(request, response) {
  const { pathname, searchParams: query } = new URL(request.url ?? "", storefrontUrl);
  const sub = customerOf(request, response);
  switch (`${request.method} ${pathname}`) {
    case "POST /token":
      return { token: signJwt({ sub }, jwtSecret) };
    case "POST /pass":
      if (query.get("code") !== inviteCode) throw new Refusal("This is not the invite code.");
      return { pass: signJwt({ sub, aud: query.get("sale") }, passSecret) };
    case "POST /pay":
      return { url: await pay(await ownOrder(request, sub, query.get("order"))) };
    case "POST /stop-paying":
      return stopPaying(await ownOrder(request, sub, query.get("order")));
    case "POST /rushcart-events":
      // The comparison is negated so that a request with no length is refused too.
      if (!(Number(request.headers["content-length"]) <= MAX_EVENT_BYTES))
        throw new Refusal("Too long.");
      await handle(eventWebhook.verify(await text(request), Object(request.headers)));
      return {};
  }
}

const server = createServer(async (request, response) => {
  /** @type {(status: number, body: object) => void} */
  const answer = (status, body) => {
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  };
  try {
    const body = await route(request, response);
    answer(body ? 200 : 404, body ?? { error: "There is no such route." });
  } catch (error) {
    if (error instanceof Refusal || error instanceof WebhookVerificationError) {
      return answer(400, { error: error.message });
    }
    console.error(Object(error).stack ?? error);
    answer(500, { error: "Something went wrong. Try again." });
  }
});
const port = Number(process.env.PORT ?? 3000);
server.listen(port, "127.0.0.1", () => console.log(`Listening on port ${port}`));
