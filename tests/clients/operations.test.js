// Whoever is on call finds the operation that fails, in a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const EMAIL = "oncall@shop.example";
const CHECKOUT = `mutation { checkout(input: { idempotencyKey: "a" }) { order { id } } }`;

const [shop, browser] = await Promise.all([
  startShop({ RUSHCART_PASSWORD_ACCOUNTS: "true" }),
  launchBrowser(),
]);
shop.run(["admin", "create", EMAIL], PASSWORD);
await shop.createProduct("MUG", "9.50", 10);
const customer = await shop.customer("ann@example.com");
await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG", quantity: 1 }]) { cart { id } } }`);
await shop.sql("ALTER TABLE orders ADD CONSTRAINT refuses_all CHECK (false) NOT VALID");
await assert.rejects(customer(CHECKOUT));

for (const [screen, options] of Object.entries({
  desktop: { viewport: { width: 1280, height: 900 }, colorScheme: "light" },
  phone: { viewport: { width: 390, height: 800 }, colorScheme: "dark" },
})) {
  test(`the overview's errors lead to the field that failed, on a ${screen}`, async () => {
    const { page, assertUsable } = await openDashboard(shop, browser, EMAIL, options);

    await page.getByRole("link", { name: "internal or unavailable" }).click();
    await page.locator("#field-checkout").getByText("1 (100%)").waitFor();
    await page.getByRole("link", { name: "checkout", exact: true }).click();

    await page.getByRole("cell", { name: "INTERNAL" }).waitFor();
    assert.match(await page.locator("#charts").innerText(), /Latency of checkout/);
    await assertUsable();
  });
}
