// Stripe's events about one payment, in the orders in which they can arrive, signed by its SDK.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { startDemoShop, startShop } from "./support/index.js";
import { STRIPE_SECRET, sendStripeEvent } from "./support/stripe.js";

/** @import Stripe from "stripe" */

async function openShop(settings = {}) {
  const shop = await startShop({
    RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET,
    RUSHCART_MAX_UNPAID_ORDERS: "100",
    // Without workers nothing is posted, so the events stay in their table for the tests to read.
    RUSHCART_ROLE: "api",
    RUSHCART_EVENT_WEBHOOK_URL: "http://127.0.0.1:1",
    RUSHCART_EVENT_WEBHOOK_SECRET: `whsec_${btoa(randomUUID())}`,
    ...settings,
  });
  await shop.createProduct("MUG", "10", 1000);
  return { ...shop, shopper: await shop.customer("shopper@example.com") };
}

const mainShop = await openShop();

/** Orders one mug, and returns functions that send Stripe's events about its payment. */
async function newOrder(shop = mainShop) {
  await shop.shopper(
    `mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { message } } }`,
  );
  const { order } = await shop.shopper(
    "mutation($key: String!) { checkout(input: { idempotencyKey: $key }) { order { id number } } }",
    { key: randomUUID() },
  );
  const { id } = order;
  const payment_intent = `pi_${id}`;
  const currency = "usd";
  const send = (...event) => sendStripeEvent(shop, ...event);
  return {
    ...order,
    /** @param {Partial<Stripe.Checkout.Session>} changes */
    session(changes = {}, envelope = {}) {
      const paid = { payment_status: "paid", amount_total: 1000, metadata: { order_id: id } };
      const object = { id: `cs_${id}`, payment_intent, currency, ...paid, ...changes };
      return send("checkout.session.completed", object, envelope);
    },
    intent: (metadata = {}) =>
      send("payment_intent.succeeded", {
        id: payment_intent,
        amount_received: 1000,
        currency,
        metadata,
      }),
    refund(status, created, amount = 1000) {
      const object = { id: `re_${amount}_${id}`, payment_intent, amount, currency, status };
      const type = { pending: "refund.created", failed: "refund.failed" }[status];
      return send(type ?? "refund.updated", object, { created });
    },
    /** @param {Stripe.Dispute.Status} status */
    dispute(status, created) {
      const object = { id: `dp_${id}`, payment_intent, amount: 1000, currency, status };
      const type = status === "needs_response" ? "created" : "closed";
      return send(`charge.dispute.${type}`, object, { created });
    },
    act: (call) =>
      shop.admin(`mutation { ${call.replace("$id", `"${id}"`)} { userErrors { message } } }`),
    async read() {
      const { status, paymentStatus, refundedTotal, refunds, dispute } = await shop.admin(
        "query($id: ID!) { order(id: $id) { status paymentStatus refundedTotal { amount } refunds { status } dispute } }",
        { id },
      );
      const statuses = refunds.map((refund) => refund.status).sort();
      return [status, paymentStatus, refundedTotal.amount, ...statuses, dispute ?? []]
        .flat()
        .join(" ");
    },
    async events() {
      const rows = await shop.sql(`SELECT body FROM events WHERE body LIKE '%${id}%' ORDER BY id`);
      return rows.map((row) => JSON.parse(row.body));
    },
  };
}

const permutations = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((item, at) =>
        permutations(items.toSpliced(at, 1)).map((rest) => [item, ...rest]),
      );

async function ignored(shop, reason) {
  const response = await fetch(`${shop.url}/metrics`, {
    headers: { authorization: `Bearer ${shop.apiKey}` },
  });
  const series = new RegExp(
    `^rushcart_ignored_provider_events_total{reason="${reason}"} (\\d+)`,
    "m",
  );
  return Number((await response.text()).match(series)?.[1] ?? 0);
}

const paid = (order) => order.session();

for (const [name, expected, ...events] of [
  [
    "a refund",
    "PAID REFUNDED 10.00 SUCCEEDED",
    paid,
    (order) => order.refund("pending", 1),
    (order) => order.refund("succeeded", 1),
  ],
  [
    "a refund that fails",
    "PAID PAID 0.00 FAILED",
    paid,
    (order) => order.refund("succeeded", 2),
    (order) => order.refund("failed", 1),
  ],
  [
    "a part refund and a cancelled one",
    "PAID PAID 4.00 FAILED SUCCEEDED",
    paid,
    (order) => order.refund("succeeded", 1, 400),
    (order) => order.refund("canceled", 1, 600),
  ],
  [
    "a dispute",
    "PAID PAID 0.00 LOST",
    paid,
    (order) => order.dispute("needs_response", 2),
    (order) => order.dispute("lost", 1),
  ],
  [
    "manual capture",
    "PAID REFUNDED 10.00 SUCCEEDED",
    (order) => order.session({ payment_status: "unpaid" }),
    (order) => order.intent(),
    (order) => order.refund("succeeded", 1),
  ],
]) {
  test(`the events of ${name} give one result in every order, and again when repeated`, async () => {
    for (const arrival of permutations(events)) {
      const order = await newOrder();
      for (const round of ["first", "repeated"]) {
        for (const send of arrival) await send(order);
        assert.equal(await order.read(), expected, `${round}: ${arrival.join("; ")}`);
      }
    }
    assert.match(mainShop.run(["audit"]), /clean/);
  });
}

test("a payment that names no order is matched by the reference of its attempt", async () => {
  const bySession = await newOrder();
  const byIntent = await newOrder();
  const begin = (reference) =>
    `orderPaymentBegin(id: $id, input: { reference: "${reference}", requireAddress: false })`;
  await bySession.act(begin(`cs_${bySession.id}`));
  await byIntent.act(begin(`pi_${byIntent.id}`));

  await bySession.session({ payment_status: "unpaid", metadata: {} });

  for (const order of [bySession, byIntent]) assert.equal((await order.intent()).status, "PAID");
});

test("a refund that fails makes the money due again, and the shop hears of each turn once", async () => {
  const order = await newOrder();
  await order.act("orderCancel(id: $id)");
  await order.session();

  for (const [send, expected] of [
    [() => order.refund("pending", 1), "REFUND_DUE 0.00 PENDING"],
    [() => order.refund("succeeded", 2), "REFUNDED 0.00 SUCCEEDED"],
    [() => order.refund("failed", 3), "REFUND_DUE 0.00 FAILED"],
    [() => order.dispute("needs_response", 4), "REFUND_DUE 0.00 FAILED OPEN"],
    [() => order.dispute("warning_closed", 5), "REFUND_DUE 0.00 FAILED WON"],
  ]) {
    await Promise.all([send(), send()]);
    assert.equal(await order.read(), `CANCELLED ${expected}`);
  }

  const brief = ({ type, data }) =>
    `${type} ${(data.refund ?? data.dispute ?? data.payment).status}`;
  assert.deepEqual((await order.events()).slice(2).map(brief), [
    "payment.refund_due REFUND_DUE",
    "order.refunded SUCCEEDED",
    "order.refunded FAILED",
    "payment.refund_due REFUND_DUE",
    "order.disputed OPEN",
    "order.disputed WON",
  ]);
});

test("the shop is told to refund again for each failure, and for nothing else", async () => {
  const record = async (order) => {
    const { payments } = await mainShop.admin(`{ order(id: "${order.id}") { payments { id } } }`);
    await order.act(`refundRecord(input: { paymentId: "${payments[0].id}",
      reference: "re_1000_${order.id}", amount: "10" })`);
  };
  const pending = (order) => order.refund("pending", 1);
  const failed = (order) => order.refund("failed", 2);
  for (const [expected, ...events] of [
    [2, paid, pending, failed],
    [2, paid, failed, pending],
    [1, failed, paid],
    [1, paid, record, pending],
  ]) {
    const order = await newOrder();
    await order.act("orderCancel(id: $id)");
    for (const send of events) await send(order);
    const due = (await order.events()).filter(({ type }) => type === "payment.refund_due");
    assert.equal(due.length, expected, events.map(({ name }) => name).join());
  }
});

test("a payment whose refund arrived before it is not announced as due", async () => {
  const order = await newOrder();
  await order.act("orderCancel(id: $id)");

  await order.refund("succeeded", 1);
  await order.session();

  const types = (await order.events()).map(({ type }) => type);
  assert.deepEqual(types, ["order.created", "order.cancelled", "order.refunded"]);
});

test("order.refunded says whether money moved, or only lines were added", async () => {
  const order = await newOrder();
  await order.session();
  const { payments } = await mainShop.admin(`{ order(id: "${order.id}") { payments { id } } }`);

  await order.refund("succeeded", 1);
  await order.act(`refundRecord(input: { paymentId: "${payments[0].id}",
    reference: "re_1000_${order.id}", amount: "10", lines: [{ sku: "MUG", quantity: 1 }] })`);
  await order.refund("failed", 2);
  await order.refund("failed", 3, 400);

  const refunded = (await order.events()).filter(({ type }) => type === "order.refunded");
  assert.deepEqual(
    refunded.map(({ data }) => [data.refund.status, data.moneyMoved, data.linesAdded]),
    [
      ["SUCCEEDED", true, false],
      ["SUCCEEDED", false, true],
      ["FAILED", true, false],
      ["FAILED", false, false],
    ],
  );
});

test("a payment that was marked refunded is due again only after a later failure", async () => {
  const order = await newOrder();
  await order.act("orderCancel(id: $id)");
  await order.session();
  const { payments } = await mainShop.admin(`{ order(id: "${order.id}") { payments { id } } }`);
  await order.act(`paymentMarkRefunded(id: "${payments[0].id}")`);
  const now = Math.floor(Date.now() / 1000);

  await order.refund("failed", now - 60, 400);
  assert.equal(await order.read(), "CANCELLED REFUNDED 0.00 FAILED");
  await order.refund("failed", now + 60, 600);
  assert.equal(await order.read(), "CANCELLED REFUND_DUE 0.00 FAILED FAILED");
});

test("a refund that fails undoes no restock, and its units are not restocked again", async () => {
  const order = await newOrder();
  await order.session();
  const { payments } = await mainShop.admin(`{ order(id: "${order.id}") { payments { id } } }`);
  const onHand = async () => (await mainShop.admin(`{ stockLevel(sku: "MUG") { onHand } }`)).onHand;
  const restock = (reference) =>
    order.act(`refundRecord(input: { paymentId: "${payments[0].id}", reference: "${reference}",
      amount: "10", lines: [{ sku: "MUG", quantity: 1, restock: true }] })`);
  const before = await onHand();

  await restock(`re_1000_${order.id}`);
  await order.refund("failed", 1);

  assert.deepEqual([await order.read(), await onHand()], ["PAID PAID 0.00 FAILED", before + 1]);
  await restock(`another_${order.id}`);
  assert.equal(await onHand(), before + 1);
});

test("another system's payment is ignored and counted, but one that could be ours is recorded", async () => {
  const foreign = await newOrder();
  const byNumber = await newOrder();
  const byUuid = await newOrder();

  assert.deepEqual(await foreign.intent({ order_id: "48213" }), { recorded: false });
  assert.deepEqual(await foreign.refund("succeeded", 1), { recorded: false });

  assert.equal(await ignored(mainShop, "OTHER_SYSTEM"), 1);
  assert.equal(
    (await byNumber.intent({ order_id: byNumber.number })).refundReason,
    "UNKNOWN_ORDER",
  );
  assert.equal((await byUuid.intent({ order_id: randomUUID() })).refundReason, "UNKNOWN_ORDER");
});

test("a PaymentIntent with the shop's own label pays once its session arrives", async () => {
  const order = await newOrder();

  await order.intent({ order_id: "WEB-17" });

  assert.equal((await order.session({ payment_status: "unpaid" })).status, "PAID");
});

test("a test card pays nothing by default, and is counted", async () => {
  const order = await newOrder();

  assert.deepEqual(await order.session({}, { livemode: false }), { recorded: false });

  assert.equal(await order.read(), "PENDING_PAYMENT UNPAID 0.00");
  assert.equal(await ignored(mainShop, "TEST_MODE"), 1);
});

test("a shop that is set to take test cards goes on taking them after a live payment", async () => {
  const staging = await openShop({ RUSHCART_STRIPE_LIVE: "false" });

  for (const livemode of [false, true, false]) {
    const order = await newOrder(staging);
    assert.equal((await order.session({}, { livemode })).status, "PAID");
  }
});

test("dev takes test cards", async () => {
  const dev = await startDemoShop({ RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET });
  const money = { amount_received: 1000, currency: "usd" };
  const intent = { id: "pi_test", ...money, metadata: { order_id: randomUUID() } };

  const answer = await sendStripeEvent(dev, "payment_intent.succeeded", intent, {
    livemode: false,
  });

  assert.equal(answer.recorded, true);
});
