// Stripe's events as its SDK's types define them, in each currency that it counts in a way of its
// own. The events are built in typed/stripe-events.ts.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { startShop } from "./support/index.js";
import { STRIPE_SECRET, sendStripeEvent } from "./support/stripe.js";
import {
  DISPUTE_OUTCOMES,
  disputed,
  intentSucceeded,
  refundCreated,
  sessionCompleted,
} from "./typed/built/stripe-events.js";

/**
 * Stripe's page on currencies says how many of its smallest units make one of a currency. It lists
 * UGX as having no decimals, and then as a special case that is sent with two.
 */
const CURRENCIES_BY_UNITS = {
  1: "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF",
  100: "USD HUF ISK TWD UGX",
  1000: "BHD JOD KWD OMR TND",
};
const PRICE = 500;
const REFUND = 200;

const currencies = Object.entries(CURRENCIES_BY_UNITS).flatMap(([units, codes]) =>
  codes.split(" ").map((code) => ({ code, units: Number(units) })),
);

const shop = await startShop({
  RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET,
  RUSHCART_RATE_LIMITS: "false",
});
const prices = currencies
  .filter(({ code }) => code !== "USD")
  .map(({ code }) => ({ amount: `${PRICE}`, currencyCode: code }));
await shop.admin(
  "mutation($product: ProductInput!) { productsUpsert(products: [$product]) { userErrors { message } } }",
  { product: { sku: "MUG", name: "Mug", price: `${PRICE}`, prices, initialStock: 1000 } },
);
const customer = await shop.customer("shopper@example.com");

const send = (event) => sendStripeEvent(shop, event.type, event.data.object, event);

async function placeOrder(currency) {
  await customer(
    `mutation($currency: String!) {
      cartCurrencySet(currencyCode: $currency) { userErrors { message } }
      cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { message } } }`,
    { currency },
  );
  const { order } = await customer(
    `mutation($key: String!) {
      checkout(input: { idempotencyKey: $key }) { order { id } userErrors { message } } }`,
    { key: randomUUID() },
  );
  return order.id;
}

async function read(id) {
  const { status, dispute, refundedTotal, payments } = await shop.admin(
    `query($id: ID!) { order(id: $id) { status dispute refundedTotal { ...Money }
      payments { amount { ...Money } chargedBackTotal { ...Money } } } }
    fragment Money on Money { amount currencyCode }`,
    { id },
  );
  const text = ({ amount, currencyCode }) => `${Number(amount)} ${currencyCode}`;
  return {
    status,
    dispute,
    paid: payments.map((payment) => text(payment.amount)),
    refunded: text(refundedTotal),
    chargedBack: payments.map((payment) => text(payment.chargedBackTotal)),
  };
}

for (const { code, units } of currencies) {
  test(`an order in ${code} is paid, refunded in part, and charged back for the rest`, async () => {
    for (const pay of [sessionCompleted, intentSucceeded]) {
      const orderId = await placeOrder(code);
      const of = (amount) => ({ orderId, currency: code.toLowerCase(), amount: amount * units });

      await send(pay(of(PRICE)));
      await send(refundCreated(of(REFUND)));
      await send(disputed(of(PRICE - REFUND), "lost"));

      assert.deepEqual(await read(orderId), {
        status: "PAID",
        dispute: "LOST",
        paid: [`${PRICE} ${code}`],
        refunded: `${REFUND} ${code}`,
        chargedBack: [`${PRICE - REFUND} ${code}`],
      });
    }
  });
}

test("each status that a dispute can have is read as open, won or lost", async () => {
  for (const [status, outcome] of Object.entries(DISPUTE_OUTCOMES)) {
    const payment = { orderId: await placeOrder("USD"), currency: "usd", amount: PRICE * 100 };
    await send(sessionCompleted(payment));

    await send(disputed(payment, status));

    assert.equal((await read(payment.orderId)).dispute, outcome, status);
  }
});

test("the books add up after all of that", () => {
  assert.match(shop.run(["audit"]), /clean/);
});
