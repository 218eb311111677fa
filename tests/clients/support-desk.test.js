// A member of support takes a call on their phone: they find the order, correct its email and leave a note.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([
  startShop({ RUSHCART_GUEST_CHECKOUT: "true" }),
  launchBrowser(),
]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.admin(`mutation {
  productsUpsert(products: [{ sku: "MUG", name: "Mug", price: "9.50", initialStock: 10 }]) { __typename }
}`);

/** Places an order for Zoë as a new guest, and returns it. */
async function placeOrder() {
  const response = await fetch(`${shop.url}/graphql`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      query: `mutation {
        cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename }
        checkout(input: { idempotencyKey: "key", email: "zoe@gmial.example", shippingAddress: {
          name: "Zoë O’Brien", lines: ["1 High Street"], city: "Leeds", countryCode: "GB", phone: "+44 7700 900123"
        } }) { order { id number } }
      }`,
    }),
  });
  return (await response.json()).data.checkout.order;
}

const paid = await placeOrder();
await placeOrder();
await shop.admin(`mutation { orderPaySandbox(id: "${paid.id}") { __typename } }`);

const { page, problems, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 800 },
});

test("a search by phone number stays within the paid orders", async () => {
  await page.goto(`${shop.url}/admin/orders/all?status=PAID`);
  await page.getByRole("searchbox").fill("07700 900123");
  await page.getByRole("button", { name: "Find" }).click();

  await page.getByRole("heading", { name: "Orders for “07700 900123”" }).waitFor();
  assert.equal(await page.locator("select[name=status]").inputValue(), "PAID");
  assert.equal(await page.locator("#list tbody tr").count(), 1);
  await assertUsable();
});

test("the email is corrected, and a note keeps its lines and stays text", async () => {
  await page.goto(`${shop.url}/admin/orders/${paid.id}`);
  await page.getByRole("link", { name: "Change email" }).click();
  await page.getByLabel("Email", { exact: true }).fill("zoe@gmail.example");
  await assertUsable();
  await page.getByRole("button", { name: "Save email" }).click();
  await page.getByText("The order's email is now zoe@gmail.example.").waitFor();

  const note = `Rang about <b>the receipt</b>.\n${"W".repeat(80)}`;
  await page.getByRole("link", { name: "Add note" }).click();
  await page.getByLabel("Note", { exact: true }).fill(note);
  await assertUsable();
  await page.getByRole("button", { name: "Add note" }).click();

  assert.equal(await page.locator("#notes li p").innerText(), note);
  await assertUsable();
  assert.deepEqual(problems, []);
});
