// The dashboard's discount codes, in a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  launchBrowser,
  openDashboard,
  PASSWORD,
  startDemoShop,
  startShop,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);

const { page, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 800 },
});

/** @param {string} name */
const button = (name) => page.getByRole("button", { name, exact: true });
/** @param {string} name */
const link = (name) => page.getByRole("link", { name, exact: true });

test("on a phone, an admin creates a code and switches it off", async () => {
  await link("Discounts").click();
  await link("New code").click();
  await page.getByLabel("Code", { exact: true }).fill("spring");
  await page.getByLabel("Percentage off").fill("15");
  await assertUsable();
  await button("Create code").click();
  await page.getByText("Created SPRING: 15% off.").waitFor();
  await assertUsable();

  await link("Discounts").click();
  await link("Switch off").click();
  await button("Switch off").click();

  await page.locator("#code-SPRING").getByText("Switched off").waitFor();
  await assertUsable();
});

test("an admin sees what a file has before its codes are created", async () => {
  const buffer = Buffer.from("Email,Coupon\na@example.com,ab1\nb@example.com,ab2\n");
  await link("Upload a list").click();
  await page.locator("[type=file]").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer });
  await button("Continue").click();

  await page.getByText("The file has 2 codes: AB1, AB2.").waitFor();
  await page.getByLabel("Name of the list").fill("Newsletter");
  await page.getByLabel("Amount off").fill("5 USD");
  await assertUsable();
  await button("Create codes").click();

  await page.getByText("Created 2 single-use codes.").waitFor();
  await assertUsable();
});

test("the demo shop starts with a code for a tenth off", async () => {
  const demo = await startDemoShop();

  const code = await demo.admin(`{ discountCode(code: "WELCOME10") { percent active } }`);

  assert.deepEqual(code, { percent: "10", active: true });
});
