// The dashboard's exports and stock counts, in a browser of a phone's size.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.createProduct("MUG", "9.50", 100);

const customer = await shop.customer("ann@shop.example");
for (const key of ["paid", "unpaid"]) {
  await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG", quantity: 2 }]) { __typename } }`);
  const { order } = await customer(
    `mutation { checkout(input: { idempotencyKey: "${key}" }) { order { id } } }`,
  );
  if (key === "paid")
    await customer(`mutation { orderPaySandbox(id: "${order.id}") { __typename } }`);
}

const { page, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 800 },
});

test("on a phone, an admin filters the orders and downloads two files in a row", async () => {
  await page.goto(`${shop.url}/admin/orders/all`);
  await page.getByLabel("Which time").selectOption("Paid");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByRole("link", { name: "Clear" }).waitFor();
  await assertUsable();
  await page.getByRole("link", { name: "Export" }).click();

  for (const [file, name] of [
    ["Orders", "orders.csv"],
    ["Payments and refunds", "payments.csv"],
  ]) {
    await page.getByLabel("File").selectOption(file);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download" }).click(),
    ]);
    const text = readFileSync(await download.path(), "utf8");
    assert.equal(download.suggestedFilename(), name);
    assert.deepEqual(text.match(/\b10000\d\b/g), ["100001"]);
  }
});

test("an admin downloads the same list as a workbook", async () => {
  await page.getByLabel("Format").selectOption("Excel workbook (.xlsx)");
  await assertUsable();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);

  assert.equal(download.suggestedFilename(), "payments.xlsx");
  assert.ok(readFileSync(await download.path()).includes("xl/workbook.xml"));
});

test("on a phone, an admin counts too few units and finds the shortfall", async () => {
  await page.goto(`${shop.url}/admin/products`);
  await page.getByRole("link", { name: "Count", exact: true }).click();
  await page.getByLabel("Units counted").fill("1");
  await page.getByRole("button", { name: "Set stock" }).click();
  await page.getByText("MUG now has 2 reserved, and a shortfall of 1.").waitFor();

  await page.goto(`${shop.url}/admin`);
  await page.getByRole("link", { name: "See shortfalls" }).click();

  await page.getByText("1 short").waitFor();
  await assertUsable();
});
