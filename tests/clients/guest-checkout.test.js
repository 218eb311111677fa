// Ordering without an account in the demo shop.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  launchBrowser,
  openShop,
  scrollsSideways,
  signIn,
  startDemoShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([
  startDemoShop({ RUSHCART_GUEST_MAX_UNPAID_UNITS: "2" }),
  launchBrowser(),
]);

const button = (page, name) => page.getByRole("button", { name, exact: true });

async function openCheckout(...products) {
  const { page, problems } = await browser.newPage({ viewport: { width: 390, height: 800 } });
  await page.goto(`${shop.url}/shop`);
  await page.getByText("Your cart is empty.").waitFor();
  for (const name of products) {
    await button(page, `Add ${name}`).click();
    await page.locator("#cart h3", { hasText: name }).waitFor();
  }
  await button(page, "Check out").click();
  await page.getByLabel("Contact address").fill("guest@shop.example");
  return { page, problems };
}

test("a guest orders with a double click, pays, and keeps the order until they remove it", async () => {
  const { page, problems } = await openCheckout("Stoneware mug");
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);

  await button(page, "Place order").dblclick();
  await page.getByText(/\d\d:\d\d to pay/).waitFor();
  await page.getByText("Your cart is empty.").waitFor();
  await page.reload();
  await page.getByText(/29:\d\d to pay/).waitFor();
  assert.equal(await page.locator("#orders article").count(), 1);
  await button(page, "Pay $12.00 (sandbox)").click();

  await page.getByText("Paid", { exact: true }).waitFor();
  await page.reload();
  await page.getByText("Paid", { exact: true }).waitFor();

  await button(page, "Remove from this browser").click();
  await page.locator("#orders article").waitFor({ state: "detached" });
  const kept = await page.evaluate(() => Object.keys(localStorage));
  assert.deepEqual(
    kept.filter((key) => key.startsWith("rushcart-order:")),
    [],
  );
  assert.deepEqual(problems, []);
});

test("a guest's order is marked as such beside an account, until that account claims it", async () => {
  const { page } = await openCheckout("Desk lamp");
  await button(page, "Place order").click();
  await page.getByText(/\d\d:\d\d to pay/).waitFor();
  await signIn(page, "claimer@shop.example", "Create account");
  const mark = page.getByText("Ordered as a guest in this browser.");
  await mark.waitFor();

  await button(page, "Add to my account").click();

  await mark.waitFor({ state: "detached" });
  const elsewhere = await openShop(browser, shop, { email: "claimer@shop.example" });
  await button(elsewhere.page, "Pay $45.00 (sandbox)").click();
  await page.getByText("Paid", { exact: true }).waitFor();
});

test("a guest who is refused reads why, and can sign in instead", async () => {
  const { page } = await openCheckout("Stoneware mug", "Desk lamp", "Dotted notebook");

  await button(page, "Place order").click();
  await page.getByRole("dialog").getByText("A guest can order at most 2 units.").waitFor();
  await button(page, "Sign in instead").click();

  await page.getByLabel("Password").waitFor();
});
