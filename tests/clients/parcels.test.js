// A packer records parcels on a phone, while the customer watches them arrive in the demo shop.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  launchBrowser,
  openDashboard,
  openShop,
  orderElsewhere,
  PASSWORD,
  scrollsSideways,
  startDemoShop,
  violations,
} from "./support/index.js";

const PHONE = { viewport: { width: 390, height: 800 } };
const TRACKING_URL = "https://track.example/?parcel=SW0042GB&lang=en";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);
shop.run(["admin", "create", "packer@shop.example", "--scopes", "orders"], PASSWORD);

const customer = await shop.customer("ann@shop.example");
await customer(`mutation {
  cartLinesAdd(lines: [
    { sku: "MUG", quantity: 2, attributes: [{ key: "Print", value: "<b>${"W".repeat(60)}" }] }
    { sku: "LAMP" }
  ]) { __typename }
}`);
const { order } = await customer(`mutation {
  checkout(input: {
    idempotencyKey: "key"
    shippingAddress: { name: "Ann", lines: ["1 High St"], city: "Leeds", countryCode: "GB" }
  }) { order { id number } }
}`);
await customer(`mutation { orderPaySandbox(id: "${order.id}") { __typename } }`);

test("parcels leave the list to ship, and reach the customer's open page", async () => {
  const shopper = await openShop(browser, shop, { email: "ann@shop.example", ...PHONE });
  const parcels = shopper.page.getByRole("list", { name: `Parcels of order ${order.number}` });
  await parcels.getByText("Not sent yet").waitFor();
  const { page, assertUsable } = await openDashboard(shop, browser, "packer@shop.example", PHONE);
  const openForm = () => page.getByRole("link", { name: /^Record parcel/ }).click();
  const sendForm = () => page.getByRole("button", { name: "Record parcel" }).click();

  await page.goto(`${shop.url}/admin/orders/to-ship?q=${order.number}`);
  await assertUsable();
  await openForm();
  await page.getByText("It goes to Ann, 1 High St, Leeds, GB.").waitFor();
  await page.getByLabel("Carrier").fill("Swiftpost");
  await page.getByLabel("Tracking number").fill("SW0042GB");
  await page.getByLabel("Tracking link").fill(TRACKING_URL);
  await page.getByLabel("Units in this parcel").nth(1).fill("0");
  await assertUsable();
  await sendForm();
  await page.getByText("Still to ship: 1 unit.").waitFor();

  await parcels.getByText("Still to come: 1 × Desk lamp").waitFor();
  assert.match(await parcels.innerText(), /Sent with Swiftpost: 2 × .*<b>W/);
  const link = parcels.getByRole("link", { name: "Track SW0042GB" });
  assert.equal(await link.getAttribute("href"), TRACKING_URL);
  assert.deepEqual(
    [await violations(shopper.page), await scrollsSideways(shopper.page)],
    [[], false],
  );

  await openForm();
  await sendForm();
  await page.getByText("No order to ship passes this filter.").waitFor();
  await parcels.getByText("Sent: 1 × Desk lamp").waitFor();
  assert.doesNotMatch(await parcels.innerText(), /Still to come/);

  await page.goto(`${shop.url}/admin/orders/${order.id}`);
  assert.equal(await page.locator("#parcels tbody tr").count(), 2);
  await assertUsable();
  assert.deepEqual(shopper.problems, []);
});

test("a refunded order is not shown to its customer as one that is still to come", async () => {
  const { id, number } = await orderElsewhere(customer, "LAMP");
  const paid = await customer(
    `mutation { orderPaySandbox(id: "${id}") { order { payments { id } } } }`,
  );
  const { page } = await openShop(browser, shop, { email: "ann@shop.example" });
  const card = page.getByRole("article", { name: `Order ${number}` });
  await card.getByText("Not sent yet").waitFor();

  await shop.admin(`mutation {
    refundRecord(input: { paymentId: "${paid.order.payments[0].id}", reference: "all", amount: "45" }) {
      userErrors { message }
    }
  }`);

  await card.getByText("Refunded").waitFor();
  assert.doesNotMatch(await card.innerText(), /Not sent yet|Paid/);
});
