// A marked payment that becomes due again, as the downloaded file of money shows it at each step.

import assert from "node:assert/strict";
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";
import { STRIPE_SECRET, sendStripeEvent } from "./support/stripe.js";

const webhookKey = randomBytes(32);
const [shop, browser] = await Promise.all([
  startShop({
    RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET,
    RUSHCART_PAYMENT_WEBHOOK_SECRET: `whsec_${webhookKey.toString("base64")}`,
  }),
  launchBrowser(),
]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
const { page } = await openDashboard(shop, browser, "admin@shop.example");

/** Posts an event in the format for any provider. */
async function post(type, data, timestamp = undefined) {
  const id = randomUUID();
  const now = Math.floor(Date.now() / 1000);
  const body = JSON.stringify({ type, timestamp, data: { ...data, currencyCode: "USD" } });
  const signature = createHmac("sha256", webhookKey).update(`${id}.${now}.${body}`);
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": `${now}`,
    "webhook-signature": `v1,${signature.digest("base64")}`,
  };
  const response = await fetch(`${shop.url}/webhooks/payment`, { method: "POST", headers, body });
  assert.equal(response.status, 200, await response.text());
}

/** Marks a payment that is due as refunded, and returns its id. */
async function mark(reference) {
  const due = await shop.admin("{ payments(status: REFUND_DUE) { nodes { id reference } } }");
  const { id } = due.nodes.find((payment) => payment.reference === reference);
  await shop.admin(`mutation { paymentMarkRefunded(id: "${id}") { userErrors { message } } }`);
  return id;
}

/** The payment's status, and then each amount that has gone back. The audit must agree. */
async function books(reference) {
  shop.run(["audit"]);
  await page.goto(`${shop.url}/admin/orders/export`);
  await page.getByLabel("File").selectOption("Payments and refunds");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);
  const lines = readFileSync(await download.path(), "utf8").split(/\r?\n/);
  const [header, ...rows] = lines.map((line) => line.split(","));
  const own = rows.filter((row) => row.includes(reference));
  const column = (name) => own.map((row) => row[header.indexOf(name)]);
  return [column("status")[0], ...column("moved").filter((moved) => Number(moved) < 0)].join(" ");
}

test("a failed refund takes only its own amount from a mark, and its replacement counts on top", async () => {
  const later = Math.floor(Date.now() / 1000) + 60;
  const refund = (id, status, created) => {
    const object = { id, payment_intent: "pi", amount: 3000, currency: "usd", status };
    return sendStripeEvent(shop, "refund.updated", object, { created });
  };
  await sendStripeEvent(shop, "payment_intent.succeeded", {
    id: "pi",
    amount_received: 10000,
    currency: "usd",
    metadata: { order_id: randomUUID() },
  });
  await refund("re_1", "pending", 1);
  await mark("pi");

  await refund("re_1", "failed", later);
  assert.equal(await books("pi"), "REFUND_DUE -70.00");

  // The replacement was never a part of the mark, so its failure takes nothing more.
  await refund("re_2", "pending", later);
  await refund("re_2", "failed", later + 1);
  assert.equal(await books("pi"), "REFUND_DUE -70.00");

  await refund("re_3", "succeeded", later + 2);
  assert.equal(await books("pi"), "REFUNDED -30.00 -70.00");
});

test("undated and recorded refunds count on top of a mark only after a verdict is overturned", async () => {
  const part = (reference, amount) => ({ paymentReference: "pay", reference, amount });
  await post("payment.succeeded", { orderId: randomUUID(), reference: "pay", amount: "100" });
  await post("dispute.closed", { ...part("dp", "40"), status: "lost" });
  const id = await mark("pay");
  await post("refund.succeeded", part("marked", "10"));

  await post("dispute.closed", { ...part("dp", "40"), status: "won" }, "2100-01-01T00:00:00Z");
  assert.equal(await books("pay"), "REFUND_DUE -10.00 -50.00");

  await post("refund.succeeded", part("undated", "25"));
  await shop.admin(`mutation {
    refundRecord(input: { paymentId: "${id}", reference: "by bank", amount: "15" }) {
      userErrors { message } } }`);
  assert.equal(await books("pay"), "REFUNDED -10.00 -25.00 -15.00 -50.00");
});
