// The dashboard's list of payment issues, in a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";
import { STRIPE_SECRET, sendStripeEvent } from "./support/stripe.js";

const [shop, browser] = await Promise.all([
  startShop({ RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET }),
  launchBrowser(),
]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.createProduct("MUG", "9.50", 100);

for (const [screen, width] of [
  ["a laptop", 1280],
  ["a phone", 390],
]) {
  test(`on ${screen}, an admin assigns a payment and dismisses its failed refund`, async () => {
    const customer = await shop.customer(`shopper-${width}@shop.example`);
    await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }`);
    const { order } = await customer(
      `mutation { checkout(input: { idempotencyKey: "key" }) { order { number } } }`,
    );
    const id = `pi_3MtwBwLkdIwHu7ix28a3t${width}`;
    const intent = { id, amount_received: 950, currency: "usd" };
    const refund = { id: `re_${width}`, payment_intent: id, amount: 400, currency: "usd" };
    await sendStripeEvent(shop, "payment_intent.succeeded", intent);
    await sendStripeEvent(shop, "refund.failed", { ...refund, status: "failed" });
    const { page, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
      viewport: { width, height: 800 },
    });

    await page.goto(`${shop.url}/admin/orders/issues`);
    await assertUsable();
    await page.getByRole("link", { name: "Assign" }).click();
    await page.getByLabel("Order number").fill(order.number);
    await page.getByRole("button", { name: "Assign" }).click();
    await page.getByText(`Paid order ${order.number} with 9.50 USD`).waitFor();

    assert.deepEqual(await page.locator("#list .badge").allTextContents(), ["Failed refund"]);
    await assertUsable();
    await page.getByRole("link", { name: "Dismiss", exact: true }).click();
    await page.getByRole("button", { name: "Dismiss" }).click();
    await page.getByText("All money is accounted for.").waitFor();
  });
}
