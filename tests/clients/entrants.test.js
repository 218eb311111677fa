// Reviewing a draw's entrants on the dashboard, in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { DUE_NOW, launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "owner@shop.example"], PASSWORD);
await shop.createProduct("RUNNER-42", "180", 100);

const inHours = (hours) => new Date(Date.now() + hours * 3_600_000);
const NAMES = ["ann", "bob", "bot-1", "bot-2", "a-bot-with-a-very-long-name-that-must-wrap"];
const shoppers = [];
for (const name of NAMES) shoppers.push(await shop.customer(`${name}@example.com`));

/** Creates a draw of one unit that every shopper has entered, and returns its id. */
async function drawWithEntrants() {
  const times = { entriesOpenAt: inHours(-1), startsAt: inHours(1), endsAt: inHours(2) };
  const { seckill } = await shop.admin(
    "mutation($input: SeckillInput!) { seckillCreate(input: $input) { seckill { id } userErrors { message } } }",
    { input: { name: "Runner", sku: "RUNNER-42", price: "150", quantity: 1, ...times } },
  );
  for (const [index, shopper] of shoppers.entries()) {
    const address = { name: NAMES[index], lines: ["1 High St"], city: "Leeds", countryCode: "GB" };
    await shopper(
      `mutation($id: ID!, $address: AddressInput) {
        seckillEnter(id: $id, shippingAddress: $address, attributes: [{ key: "card", value: "cs_1" }]) {
          userErrors { message } } }`,
      { id: seckill.id, address },
    );
  }
  return seckill.id;
}

for (const width of [1280, 390]) {
  test(`at ${width} px, staff disqualify entrants, export them and find the winner's order`, async () => {
    const sale = await drawWithEntrants();
    const { page, assertUsable } = await openDashboard(shop, browser, "owner@shop.example", {
      viewport: { width, height: 800 },
    });
    const press = (name) => page.getByRole("button", { name, exact: true }).click();
    const row = (text) => page.getByRole("row").filter({ hasText: text });
    await page.goto(`${shop.url}/admin/seckills/${sale}`);
    await page.getByRole("link", { name: "Entrants", exact: true }).click();

    for (const name of ["bot-1", "bot-2"]) await row(name).getByRole("checkbox").check();
    await assertUsable();
    await press("Disqualify the ticked");
    await page.getByLabel("Reason").fill("One card");
    const shown = await page.locator(".tick label").allTextContents();
    assert.deepEqual(shown, ["bot-1@example.com", "bot-2@example.com"]);
    await assertUsable();
    await press("Disqualify");
    await page.getByText("Disqualified 2 entrants.").waitFor();
    await row("a-bot").getByRole("link", { name: "Disqualify" }).click();
    await page.getByLabel("Reason").fill("Reseller");
    await assertUsable();
    await press("Disqualify");
    await page.getByText("Disqualified 1 entrant.").waitFor();

    await page.getByLabel("status").selectOption("REJECTED");
    await press("Filter");
    await page.getByRole("link", { name: "Clear" }).waitFor();
    await page.getByRole("link", { name: "Export" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
    const rows = readFileSync(await download.path(), "utf8")
      .trim()
      .split("\n")
      .slice(1);
    const reasons = rows.map((line) => line.split(",")[5]);
    assert.deepEqual(reasons, ["One card", "One card", "Reseller"]);

    await shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${sale}'`);
    await page.goto(`${shop.url}/admin/seckills/${sale}/tickets`);
    await row("Confirmed")
      .getByRole("link", { name: /^Order/ })
      .waitFor();
    await assertUsable();
    await row("Confirmed").getByRole("link", { name: /@/ }).click();
    await page
      .locator("#tickets")
      .getByRole("link", { name: /^Order/ })
      .first()
      .waitFor();
    await assertUsable();
  });
}
