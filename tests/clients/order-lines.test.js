// An order with two prints of one hoodie, as a packer reads it and refunds it on a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.admin(`mutation {
  productsUpsert(products: [
    { sku: "HOOD", name: "Hoodie", price: "40", initialStock: 10, options: [{ key: "Size", value: "M" }] }
  ]) { __typename }
  discountCodesUpsert(codes: [{ code: "TEN", percent: "10" }]) { __typename }
}`);

const customer = await shop.customer("ann@shop.example");
await customer(`mutation {
  cartLinesAdd(lines: [
    { sku: "HOOD", attributes: [{ key: "Print", value: "Ann\\nand Bob" }] }
    { sku: "HOOD", quantity: 2, attributes: [{ key: "Print", value: "${"W".repeat(80)}" }] }
  ]) { __typename }
  cartDiscountCodeSet(code: "TEN") { __typename }
}`);
const { order } = await customer(`mutation {
  checkout(input: { idempotencyKey: "key", attributes: [{ key: "Paid", value: "in cash,\\ntwice" }] }) {
    order { id }
  }
}`);
await customer(`mutation { orderPaySandbox(id: "${order.id}") { __typename } }`);

const { page, problems, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 800 },
});

test("a print keeps its line breaks, and one line is refunded at what it was paid", async () => {
  await page.goto(`${shop.url}/admin/orders/${order.id}`);
  assert.equal(await page.locator("#lines .detail").nth(1).innerText(), "Print: Ann\nand Bob");
  await assertUsable();

  await page.getByRole("link", { name: "Record refund" }).click();
  await page.getByLabel("Reference").fill("back");
  await page.getByLabel("Units refunded").nth(1).fill("1");
  await page.getByRole("button", { name: "Record refund" }).click();
  await page.getByText("The refund will be 36.00 USD.").waitFor();
  // The browser logs the status with which the form came back.
  assert.match(problems.pop(), /422/);
  await assertUsable();
  await page.getByRole("button", { name: "Record refund" }).click();

  await page.getByText("Recorded refund back, of 36.00 USD.").waitFor();
  assert.match(await page.locator("#refunds").innerText(), /1 × HOOD\s+Size: M\s+Print: W/);
  await assertUsable();
});

test("an order's attribute keeps its line breaks, and cannot pass for one of its facts", async () => {
  assert.equal(await page.locator("#attributes").innerText(), "Paid: in cash,\ntwice");
  assert.equal(await page.locator("#details dt", { hasText: "Paid" }).count(), 1);
});

test("a unit that comes back later is restocked once, although the answer is lost", async () => {
  const onHand = async () => (await shop.admin(`{ stockLevel(sku: "HOOD") { onHand } }`)).onHand;
  assert.equal(await onHand(), 7);
  await page.getByRole("link", { name: "Restock" }).click();
  await page.getByLabel("Units back in stock").fill("1");
  await assertUsable();
  const loseAnswer = (route) => route.fetch({ maxRedirects: 0 }).then(() => route.abort());
  await page.route("**/restock*", loseAnswer, { times: 1 });

  await page.getByRole("button", { name: "Restock" }).click();
  await page.getByText("No answer came").waitFor();
  await page.getByRole("button", { name: "Restock" }).click();

  await page.getByText("This form was sent before, and acted only then.").waitFor();
  assert.equal(await onHand(), 8);
  assert.equal(await page.getByRole("link", { name: "Restock" }).count(), 0);
});
