// Managing colleagues and erasing a customer on the dashboard, in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "owner@shop.example"], PASSWORD);
await shop.createProduct("MUG", "9.50", 100);

/** @param {string} email @param {number} width */
async function signIn(email, width) {
  const { page, assertUsable } = await openDashboard(shop, browser, email, {
    viewport: { width, height: 800 },
  });
  const follow = (name) => page.getByRole("link", { name, exact: true }).click();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();

  return { page, follow, press, assertUsable };
}

for (const width of [1280, 390]) {
  test(`at ${width} px, an owner adds a colleague, widens their scopes and removes them`, async () => {
    const { page, follow, press, assertUsable } = await signIn("owner@shop.example", width);
    const email = `support-${width}@shop.example`;
    await follow("Staff");
    await follow("New login");
    await page.getByLabel("Email").fill(email);
    await page.getByLabel("Password").fill(PASSWORD);
    await page.getByLabel("seckills").check();
    await assertUsable();
    await press("Create login");
    await page.getByText(`${email} can now sign in.`).waitFor();
    await assertUsable();

    const colleague = await signIn(email, width);
    const customers = colleague.page.getByRole("link", { name: "Customers" });
    assert.equal(await customers.count(), 0);
    const row = page.locator("#logins li", { hasText: email });
    await row.getByRole("link", { name: "Scopes" }).click();
    await page.getByLabel("seckills").uncheck();
    await page.getByLabel("customers").check();
    await press("Save scopes");
    await page.getByText("Saved the scopes.").waitFor();
    assert.deepEqual(await row.locator(".badge").allTextContents(), ["read", "customers"]);
    await colleague.page.reload();
    await customers.waitFor();

    await row.getByRole("link", { name: "Remove" }).click();
    await press("Remove login");
    await colleague.page.getByRole("button", { name: "Sign in" }).waitFor();
  });

  test(`at ${width} px, an admin finds a customer, downloads their data and erases them`, async () => {
    const email = `ann-${width}@example.com`;
    const customer = await shop.customer(email);
    await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }`);
    const { order } = await customer(
      `mutation { checkout(input: { idempotencyKey: "key" }) { order { id number } } }`,
    );
    await customer(`mutation { orderCancel(id: "${order.id}") { __typename } }`);
    const { page, follow, press, assertUsable } = await signIn("owner@shop.example", width);

    await follow("Customers");
    await page.getByRole("searchbox").fill(email.toUpperCase());
    await press("Find");
    await page.getByText("Password account").waitFor();
    await assertUsable();
    await follow(email);
    await page.getByRole("heading", { name: "Present cart" }).waitFor();
    await assertUsable();

    await follow("Export data");
    const [download] = await Promise.all([page.waitForEvent("download"), press("Download JSON")]);
    const file = JSON.parse(readFileSync(await download.path(), "utf8"));
    assert.deepEqual([file.customers[0].email, file.orders[0].id], [email, order.id]);
    assert.equal(download.suggestedFilename(), `customer-${file.customers[0].id}.json`);
    await page.getByRole("dialog").waitFor({ state: "detached" });

    await follow("Erase");
    await press("Erase for good");
    await page.getByRole("heading", { name: "Erased customer" }).waitFor();
    await page.getByRole("link", { name: order.number }).waitFor();
    assert.ok(!(await page.content()).includes(email));
    await assertUsable();
  });
}
