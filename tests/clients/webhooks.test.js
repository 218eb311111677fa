// Webhooks in and out, signed and verified by the libraries of those who define the formats.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { eventually, startShop } from "./support/index.js";

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const standardSecret = newSecret();
const stripeSecret = newSecret();
const eventSecret = newSecret();
// Each secret is being rotated, so the shop has an old one beside it.
const old = { standard: newSecret(), stripe: newSecret(), event: newSecret() };
const minutesFromNow = (minutes) => new Date(Date.now() + 60_000 * minutes);

const deliveries = [];
const receiver = createServer(async (request, response) => {
  deliveries.push({ headers: request.headers, body: await text(request) });
  response.end();
}).listen(0, "127.0.0.1");
await once(receiver, "listening");
after(() => receiver.close().closeAllConnections());

const shop = await startShop({
  RUSHCART_MAX_UNPAID_ORDERS: "100",
  RUSHCART_PAYMENT_WEBHOOK_SECRET: `${old.standard},${standardSecret}`,
  RUSHCART_STRIPE_WEBHOOK_SECRET: `${old.stripe},${stripeSecret}`,
  RUSHCART_EVENT_WEBHOOK_SECRET: `${old.event},${eventSecret}`,
  RUSHCART_EVENT_WEBHOOK_URL: `http://127.0.0.1:${Object(receiver.address()).port}`,
});
await shop.createProduct("茶", "19.90", 100);
const customer = await shop.customer("shopper@example.com");

async function placeOrder() {
  await customer(`mutation { cartLinesAdd(lines: [{ sku: "茶" }]) { userErrors { message } } }`);
  const { order } = await customer(
    `mutation($key: String!) { checkout(input: { idempotencyKey: $key }) { order { id } } }`,
    { key: randomUUID() },
  );
  return order.id;
}

/** Returns an order's status, then each of its payments. */
async function story(id) {
  const { status, payments } = await customer(
    `query($id: ID!) { order(id: $id) {
      status payments { refundReason amount { amount currencyCode } } } }`,
    { id },
  );
  const brief = ({ refundReason, amount }) =>
    `${amount.amount} ${amount.currencyCode} ${refundReason ?? "kept"}`;
  return [status, ...payments.map(brief)];
}

async function post(path, body, headers) {
  const response = await fetch(`${shop.url}/webhooks/${path}`, { method: "POST", headers, body });
  return { ...(await response.json()), http: response.status };
}

/** Each sender's last argument can spoil its request. Bodies are indented, as Stripe's are. */
const send = {
  standard(event, { secrets = [standardSecret], at = new Date(), append = "" } = {}) {
    const id = `msg_${randomUUID()}`;
    const body = JSON.stringify(event, null, 2);
    const signatures = secrets.map((secret) => new Webhook(secret).sign(id, at, body));
    return post("payment", body + append, {
      "webhook-id": id,
      "webhook-timestamp": `${Math.floor(at.getTime() / 1000)}`,
      "webhook-signature": signatures.join(" "),
    });
  },
  stripe(event, { secrets = [stripeSecret], at = new Date(), append = "" } = {}) {
    const payload = JSON.stringify(event, null, 2);
    const timestamp = Math.floor(at.getTime() / 1000);
    const parts = secrets.flatMap((secret) =>
      Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp }).split(","),
    );
    return post("stripe", payload + append, { "stripe-signature": [...new Set(parts)].join(",") });
  },
};

const succeeded = (orderId, changes = {}) => ({
  type: "payment.succeeded",
  data: { orderId, amount: "19.9", currencyCode: "USD", reference: `付款 ${orderId}`, ...changes },
});

/** @param {Partial<Stripe.Checkout.Session>} changes */
function session(orderId, changes = {}, type = "checkout.session.completed") {
  /** @type {Partial<Stripe.Checkout.Session>} */
  const object = {
    id: `cs_${orderId}`,
    client_reference_id: orderId,
    metadata: {},
    payment_intent: `pi_${orderId}`,
    payment_status: "paid",
    amount_total: 1990,
    currency: "usd",
  };
  return { type, data: { object: { ...object, ...changes } } };
}

/** @param {Partial<Stripe.PaymentIntent>} changes */
function intent(orderId, changes = {}) {
  /** @type {Partial<Stripe.PaymentIntent>} */
  const object = {
    id: `pi_${orderId}`,
    metadata: { order_id: orderId },
    amount: 1990,
    amount_received: 1990,
    currency: "usd",
  };
  return { type: "payment_intent.succeeded", data: { object: { ...object, ...changes } } };
}

for (const { name, secret, payment } of [
  { name: "standard", secret: standardSecret, payment: succeeded },
  { name: "stripe", secret: stripeSecret, payment: session },
]) {
  test(`a ${name} webhook pays once, and only with a fresh signature of its very bytes`, async () => {
    const id = await placeOrder();

    for (const spoiled of [
      { secrets: [] },
      { secrets: [newSecret()] },
      { append: " " },
      { at: minutesFromNow(-6) },
      { at: minutesFromNow(6) },
    ]) {
      const { http, error } = await send[name](payment(id), spoiled);
      assert.equal(http, 400);
      assert.match(error, /signature/);
    }
    assert.deepEqual(await story(id), ["PENDING_PAYMENT"]);

    const tries = [
      {},
      { at: minutesFromNow(-4) },
      { secrets: [newSecret(), secret] },
      { secrets: [old[name]] },
    ];
    for (const answer of await Promise.all(tries.map((how) => send[name](payment(id), how)))) {
      assert.deepEqual(answer, { http: 200, recorded: true, status: "PAID", refundReason: null });
    }
    assert.deepEqual(await story(id), ["PAID", "19.90 USD kept"]);
  });
}

test("a standard webhook records wrong money, and says what it cannot read", async () => {
  const id = await placeOrder();
  const pay = (changes) => send.standard(succeeded(id, { reference: randomUUID(), ...changes }));

  for (const changes of [
    { amount: 19.9 },
    { amount: "-1" },
    { currencyCode: "$" },
    { reference: "" },
  ]) {
    assert.equal((await pay(changes)).http, 400, JSON.stringify(changes));
  }
  assert.deepEqual(await send.standard({ type: "payment.failed" }), { http: 200, recorded: false });
  assert.equal((await pay({ orderId: "#1001\0" })).refundReason, "UNKNOWN_ORDER");
  for (const changes of [{ amount: "19.901" }, { currencyCode: "eur" }, {}, {}]) {
    assert.equal((await pay(changes)).http, 200);
  }

  assert.deepEqual(await story(id), [
    "PAID",
    "19.901 USD WRONG_AMOUNT",
    "19.90 EUR WRONG_AMOUNT",
    "19.90 USD kept",
    "19.90 USD SECOND",
  ]);
});

test("a Stripe session pays when its money arrives, and counts once with its intent", async () => {
  const id = await placeOrder();

  for (const noPayment of [
    session(id, { payment_status: "unpaid" }),
    session(id, { payment_status: "no_payment_required", amount_total: null, currency: null }),
    session(id, {}, "checkout.session.expired"),
    intent(id, { id: "pi_other", metadata: {} }),
  ]) {
    assert.deepEqual(await send.stripe(noPayment), { http: 200, recorded: false });
  }
  const byMetadata = { client_reference_id: "user 7", metadata: { order_id: id } };
  await send.stripe(session(id, byMetadata, "checkout.session.async_payment_succeeded"));
  assert.deepEqual(await story(id), ["PAID", "19.90 USD kept"]);
  assert.equal((await send.stripe(intent(id))).status, "PAID");
  assert.deepEqual(await story(id), ["PAID", "19.90 USD kept"]);
});

test("a thin event is refused with the advice to choose snapshot events", async () => {
  const related_object = { id: "pi_1", type: "payment_intent", url: "/v1/payment_intents/pi_1" };
  const type = "v1.payment_intent.succeeded";

  const { http, error } = await send.stripe({
    object: "v2.core.event",
    type,
    created: new Date(),
    related_object,
  });

  assert.equal(http, 400);
  assert.match(error, /choose snapshot events/);
});

test("Stripe's smallest units are read rightly in every kind of currency", async () => {
  const id = await placeOrder();
  const amounts = { jpy: "500", kwd: "0.500", huf: "5.00", isk: "5", ugx: "5", mga: "500.00" };

  for (const currency of Object.keys(amounts)) {
    await send.stripe(intent(id, { id: `pi_${currency}`, currency, amount_received: 500 }));
  }

  const wrong = ([code, amount]) => `${amount} ${code.toUpperCase()} WRONG_AMOUNT`;
  assert.deepEqual(await story(id), ["PENDING_PAYMENT", ...Object.entries(amounts).map(wrong)]);
});

test("an event that the shop gets passes the Standard Webhooks library's check", async () => {
  const id = await placeOrder();

  const { body, headers } = await eventually("the event", () =>
    deliveries.find((delivery) => delivery.body.includes(id)),
  );

  const event = Object(new Webhook(eventSecret).verify(body, headers));
  assert.deepEqual([event.type, event.id], ["order.created", headers["webhook-id"]]);
  assert.equal(event.data.order.lines[0].sku, "茶");
  assert.deepEqual(new Webhook(old.event).verify(body, headers), event);
  assert.throws(() => new Webhook(standardSecret).verify(body, headers));
});
