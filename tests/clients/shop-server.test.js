// examples/shop-server, between a real shop and a stand-in for Stripe.

import assert from "node:assert/strict";
import { test } from "node:test";
import { arrive, startAll } from "./support/example.js";
import { eventually } from "./support/index.js";
import { caller } from "./support/shop.js";
import { sendStripeEvent } from "./support/stripe.js";

const main = await startAll({ RUSHCART_GUEST_CHECKOUT: "true" });
const { shop, stripe } = main;
await shop.createProduct("MUG", "11.90", 100);
await shop.createProduct("STICKER", "0", 100);

const addressIn = (countryCode) => ({ name: "Ann", lines: ["1 High St"], city: "C", countryCode });

/** Places a new shopper's order, and returns it with what they can do next. */
async function checkOut(countryCode, sku = "MUG", cartChange = "") {
  const { post, rushcart } = await arrive(main);
  if (cartChange) await rushcart(`mutation { ${cartChange} { userErrors { message } } }`);
  await rushcart(
    `mutation { cartLinesAdd(lines: [{ sku: "${sku}" }]) { userErrors { message } } }`,
  );
  const { order } = await rushcart(
    "mutation($input: CheckoutInput!) { checkout(input: $input) { order { id } userErrors { message } } }",
    { input: { idempotencyKey: "key", shippingAddress: countryCode && addressIn(countryCode) } },
  );
  const { id } = order;
  const fields = `status paymentStatus total { amount } refundedTotal { amount }
    adjustments { kind included amount { amount } }`;
  const read = () => rushcart(`query($id: ID!) { order(id: $id) { ${fields} } }`, { id });
  return { id, post, rushcart, read, pay: () => post(`/pay?order=${id}`) };
}

test("a shopper goes from cart to refund, and pays for the address that they ended with", async () => {
  const { id, post, rushcart, read, pay } = await checkOut("DE");

  await pay();
  const vat = { kind: "TAX", included: true, amount: { amount: "1.90" } };
  assert.deepEqual((await read()).adjustments, [vat]);
  await post(`/stop-paying?order=${id}`);
  await rushcart(
    `mutation($id: ID!, $address: AddressInput!) {
      orderShippingAddressSet(id: $id, address: $address) { userErrors { message } } }`,
    { id, address: addressIn("AU") },
  );
  await pay();
  const { url } = await pay();

  const sessions = stripe.sessionsOf(id);
  const brief = sessions.map(({ status, amount_total }) => `${status} ${amount_total}`);
  assert.deepEqual(brief, ["expired 1190", "expired 2680", "open 2680"]);
  assert.equal(url, sessions[2].url);
  const deliver = stripe.pay(sessions[2]);
  assert.match((await pay()).error, /has been paid/);
  await deliver();
  assert.equal((await read()).paymentStatus, "PAID");
  await stripe.refund(sessions[2].payment_intent);
  const { status, paymentStatus, refundedTotal } = await read();
  assert.deepEqual([status, paymentStatus, refundedTotal.amount], ["PAID", "REFUNDED", "26.80"]);
});

test("a discount code lowers the charge and its VAT", async () => {
  await shop.admin(
    `mutation { discountCodesUpsert(codes: [{ code: "HALF", percent: "50" }]) { userErrors { message } } }`,
  );
  const { id, read, pay } = await checkOut("DE", "MUG", `cartDiscountCodeSet(code: "HALF")`);

  await pay();

  assert.equal(stripe.sessionsOf(id)[0].amount_total, 595);
  assert.equal((await read()).adjustments[0].amount.amount, "0.95");
});

test("the session of an order that expires is closed", async () => {
  const { id, pay } = await checkOut("DE");
  await pay();

  await shop.sql(`UPDATE orders SET expires_at = now() WHERE id = '${id}'`);

  await eventually("the session to close", () => stripe.sessionsOf(id)[0].status === "expired");
  assert.match((await pay()).error, /EXPIRED/);
});

test("money that arrives for a cancelled order is refunded, and again if that fails", async () => {
  const { id, rushcart, read, pay } = await checkOut("DE");
  await pay();
  const deliver = stripe.pay(stripe.sessionsOf(id)[0]);
  await rushcart("mutation($id: ID!) { orderCancel(id: $id) { userErrors { message } } }", { id });

  assert.equal((await deliver()).status, "REFUND_DUE");

  const isRefunded = async () => (await read()).paymentStatus === "REFUNDED";
  await eventually("the refund", isRefunded);
  await stripe.failRefund(stripe.sessionsOf(id)[0].payment_intent);
  await eventually("the second refund", isRefunded);
});

test("only the part that failed is refunded again after staff have given back the rest", async () => {
  const { id, rushcart, pay } = await checkOut("DE");
  await pay();
  const [session] = stripe.sessionsOf(id);
  const deliver = stripe.pay(session);
  const { payment_intent, currency } = session;
  stripe.refuseRefund(payment_intent, "charge_not_refundable");
  await rushcart(`mutation { orderCancel(id: "${id}") { userErrors { message } } }`);
  await deliver();
  await eventually("the refusal", () => stripe.refundRequests.includes(payment_intent));
  const read = () =>
    shop.admin(`{ order(id: "${id}") { payments { id } refunds { status amount { amount } } } }`);
  const part = { id: `re_${id}`, payment_intent, amount: 300, currency };
  await sendStripeEvent(shop, "refund.created", { ...part, status: "pending" });
  const [payment] = (await read()).payments;
  await shop.admin(`mutation { paymentMarkRefunded(id: "${payment.id}") { order { id } } }`);

  const created = Math.floor(Date.now() / 1000) + 60;
  await sendStripeEvent(shop, "refund.failed", { ...part, status: "failed" }, { created });

  await eventually("the second refund", async () => (await read()).refunds.length === 2);
  assert.deepEqual((await read()).refunds[1], { status: "SUCCEEDED", amount: { amount: "3.00" } });
});

test("a refund that Stripe refuses for good is left to a person, and any other is tried again", async () => {
  const payTooLate = async (code) => {
    const { id, rushcart, read, pay } = await checkOut("DE");
    await pay();
    const [session] = stripe.sessionsOf(id);
    const deliver = stripe.pay(session);
    stripe.refuseRefund(session.payment_intent, code);
    await rushcart(`mutation { orderCancel(id: "${id}") { userErrors { message } } }`);
    await deliver();
    const tries = () =>
      stripe.refundRequests.filter((one) => one === session.payment_intent).length;
    await eventually("a refund to be asked for", () => tries() > 0);
    return { read, tries };
  };
  const finalCodes = ["charge_disputed", "refund_disputed_payment", "charge_not_refundable"];
  const final = await Promise.all(finalCodes.map(payTooLate));

  const passing = await payTooLate("balance_insufficient");

  await eventually(
    "the second try",
    async () => (await passing.read()).paymentStatus === "REFUNDED",
  );
  for (const { read, tries } of final) {
    assert.deepEqual([tries(), (await read()).paymentStatus], [1, "REFUND_DUE"]);
  }
});

test("a session offers no payment method that takes days", async () => {
  const { id, pay } = await checkOut("DE");

  await pay();

  const excluded = stripe.sessionsOf(id)[0].excluded_payment_method_types;
  for (const type of ["sepa_debit", "us_bank_account"]) assert.ok(excluded.includes(type), type);
  assert.ok(!excluded.includes("card"));
});

for (const [currency, abroad, charged] of [
  ["EUR", "512.90", 51_290],
  ["JPY", "2700", 2700],
  ["ISK", "550", 55_000],
  ["UGX", "550", 55_000],
  ["MGA", "550.00", 550],
  ["KWD", "550.000", 550_000],
]) {
  test(`an order in ${currency} is charged and refunded in ${currency}`, async () => {
    const sku = `MUG-${currency}`;
    const setCurrency = `cartCurrencySet(currencyCode: "${currency}")`;
    await shop.admin(
      "mutation($products: [ProductInput!]!) { productsUpsert(products: $products) { userErrors { message } } }",
      {
        products: [
          {
            sku,
            name: sku,
            price: "5",
            initialStock: 10,
            prices: [{ amount: "500", currencyCode: currency }],
          },
        ],
      },
    );
    const { id, read, pay } = await checkOut("AU", sku, setCurrency);

    await pay();
    const [session] = stripe.sessionsOf(id);
    await stripe.pay(session)();

    const { status, total } = await read();
    assert.deepEqual([session.currency, session.amount_total], [currency.toLowerCase(), charged]);
    assert.deepEqual([total.amount, status], [abroad, "PAID"]);

    const cancelled = await checkOut("DE", sku, setCurrency);
    assert.ok((await cancelled.pay()).url, "VAT fits the currency");
    const deliver = stripe.pay(stripe.sessionsOf(cancelled.id)[0]);
    await cancelled.rushcart(
      `mutation { orderCancel(id: "${cancelled.id}") { userErrors { message } } }`,
    );
    await deliver();
    await eventually(
      "the refund",
      async () => (await cancelled.read()).paymentStatus === "REFUNDED",
    );
  });
}

test("a guest pays with their order token, and with no other", async () => {
  const checkOutAsGuest = async () => {
    const { cart } = await caller(shop.url)(
      `mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { cart { guestToken } } }`,
    );
    const input = {
      idempotencyKey: "key",
      email: "guest@example.com",
      shippingAddress: addressIn("DE"),
    };
    const query = `mutation($input: CheckoutInput!) {
      checkout(input: $input) { order { id } orderToken } }`;
    const response = await fetch(shop.graphqlUrl, {
      method: "POST",
      headers: { "content-type": "application/json", "rushcart-guest": cart.guestToken },
      body: JSON.stringify({ query, variables: { input } }),
    });
    return (await response.json()).data.checkout;
  };
  const { order, orderToken } = await checkOutAsGuest();
  const other = await checkOutAsGuest();
  const { post } = await arrive(main);
  const pay = (token) => post(`/pay?order=${order.id}`, { authorization: `Bearer ${token}` });

  assert.deepEqual(await pay(other.orderToken), { error: "There is no such order." });
  assert.match((await pay(orderToken.slice(0, -4))).error, /not valid/);
  const { url } = await pay(orderToken);

  const [session] = stripe.sessionsOf(order.id);
  assert.equal(url, session.url);
  assert.equal((await stripe.pay(session)()).status, "PAID");
});

test("a shopper can pay again once their debit has failed, and no sooner", async () => {
  const { id, pay } = await checkOut("DE");
  await pay();
  const fail = stripe.debit(stripe.sessionsOf(id)[0]);
  assert.match((await pay()).error, /under way/);

  fail();

  assert.equal((await pay()).url, stripe.sessionsOf(id)[1].url);
});

test("a free order is paid without Stripe", async () => {
  const { id, read, pay } = await checkOut("DE", "STICKER");

  assert.deepEqual(await pay(), { url: "https://shop.test/" });

  assert.deepEqual([(await read()).status, stripe.sessionsOf(id)], ["PAID", []]);
});

test("a stranger, an order without an address and an unsigned event are refused", async () => {
  const { id, pay } = await checkOut(null);
  const stranger = await arrive(main);

  assert.deepEqual(await stranger.post(`/pay?order=${id}`), { error: "There is no such order." });
  assert.deepEqual(await pay(), { error: "Give a shipping address first." });
  assert.match((await stranger.post("/rushcart-events")).error, /headers/);
  assert.deepEqual(stripe.sessionsOf(id), []);
});

test("the invite code gets a pass that Rushcart takes", async () => {
  const { post, rushcart } = await arrive(main);
  const startsAt = new Date(Date.now() - 1000);
  const endsAt = new Date(Date.now() + 3_600_000);
  const { seckill } = await shop.admin(
    "mutation($input: SeckillInput!) { seckillCreate(input: $input) { seckill { id } userErrors { message } } }",
    { input: { sku: "MUG", quantity: 1, price: "1", startsAt, endsAt, passRequired: true } },
  );

  assert.match((await post(`/pass?sale=${seckill.id}&code=guess`)).error, /invite code/);
  const { pass } = await post(`/pass?sale=${seckill.id}&code=friends`);

  const { ticket } = await rushcart(
    "mutation($id: ID!, $pass: String) { seckillBuy(id: $id, pass: $pass) { ticket { quantity } userErrors { message } } }",
    { id: seckill.id, pass },
  );
  assert.equal(ticket.quantity, 1);
});
