// Ordering without an account in the demo shop.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  launchBrowser,
  openShop,
  orderElsewhere,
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
  const [order] = await shop.sql("SELECT id FROM orders WHERE status = 'PAID'");
  await shop.admin(
    `mutation($id: ID!) {
      fulfillmentRecord(input: { orderId: $id, reference: "1", carrier: "DHL" }) { userErrors { message } } }`,
    order,
  );
  await page.getByText("Sent with DHL:").waitFor();

  await button(page, "Remove from this browser").click();
  await button(page, "Remove it").click();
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
  assert.equal(await button(page, "Cancel").count(), 0);

  await button(page, "Add to my account").click();
  await page.getByRole("dialog").getByText("It moves to claimer@shop.example").waitFor();
  await button(page, "Yes, add it").click();

  await mark.waitFor({ state: "detached" });
  const elsewhere = await openShop(browser, shop, { email: "claimer@shop.example" });
  await button(elsewhere.page, "Pay $45.00 (sandbox)").click();
  await page.getByText("Paid", { exact: true }).waitFor();
});

test("a guest's order comes after the owner's own, and goes from every tab at once", async () => {
  const own = await orderElsewhere(await shop.customer("owner@shop.example"), "MUG");
  const { page } = await openCheckout("Desk lamp");
  await button(page, "Place order").click();
  await page.getByText(/\d\d:\d\d to pay/).waitFor();
  const guests = "(SELECT customer_id FROM guest_checkouts) AND ended_at IS NULL";
  const moveDeadline = (left) =>
    shop.sql(`UPDATE orders SET expires_at = now() + '${left}' WHERE customer_id IN ${guests}`);
  await moveDeadline("10 minutes");
  await signIn(page, "owner@shop.example");
  const orders = page.locator("#orders article");
  await orders.nth(1).getByText("Ordered as a guest in this browser.").waitFor();
  assert.match(await orders.first().textContent(), new RegExp(own.number));

  await moveDeadline("0 minutes");
  const otherTab = await page.context().newPage();
  await otherTab.goto(`${shop.url}/shop`);
  for (const tab of [page, otherTab]) await tab.getByText("Expired", { exact: true }).waitFor();
  await button(otherTab, "Remove from this browser").click();
  await button(otherTab, "Remove it").click();

  await orders.nth(1).waitFor({ state: "detached" });
  assert.match(await orders.textContent(), new RegExp(own.number));
  await page.context().close();
});

test("the dialog shows the lines and the total, and orders nothing else", async () => {
  await shop.createProduct("TWIN", "12", 10);
  const { page } = await openCheckout("Stoneware mug");
  const dialog = page.getByRole("dialog");
  const shown = () => page.locator("#guest-checkout-cart").innerText();
  assert.match(await shown(), /^1 × Stoneware mug\s+\$12.00\s+Total\s+\$12.00$/);
  const swap = `mutation {
    cartLinesAdd(lines: [{ sku: "TWIN" }]) { __typename }
    cartLinesRemove(skus: ["MUG"]) { __typename } }`;
  const changesOnTheWay = [
    () => page.request.post(`${shop.url}/graphql`, { data: { query: swap } }),
    () => shop.createProduct("TWIN", "36"),
  ];
  await page.route("**/graphql", async (route) => {
    if (route.request().postData().includes("checkout(")) await changesOnTheWay.shift()?.();
    await route.fallback();
  });

  await button(page, "Place order").click();
  await dialog.getByText("Your cart has just changed, so nothing was ordered.").waitFor();
  assert.match(await shown(), /^1 × Product TWIN\s+\$12.00\s+Total\s+\$12.00$/);
  await button(page, "Place order").click();
  await dialog.getByText("The total is now $36.00, so nothing was ordered.").waitFor();
  assert.match(await shown(), /Total\s+\$36.00$/);
  await button(page, "Place order").click();

  await page.locator("#orders").getByText("1 × Product TWIN · $36.00").waitFor();
  await button(page, "Pay $36.00 (sandbox)").click();
  await page.getByText("Paid", { exact: true }).waitFor();
  await page.close();
});

test("a dialog closes when somebody signs in from another tab", async () => {
  const { page } = await openCheckout("Stoneware mug");
  const otherTab = await page.context().newPage();
  await otherTab.goto(`${shop.url}/shop`);

  await signIn(otherTab, "next@shop.example", "Create account");

  await page.getByRole("dialog").waitFor({ state: "hidden" });
  await page.context().close();
});

test("a guest who is refused reads why, and can sign in instead", async () => {
  const { page } = await openCheckout("Stoneware mug", "Desk lamp", "Dotted notebook");

  await button(page, "Place order").click();
  await page.getByRole("dialog").getByText("A guest can order at most 2 units.").waitFor();
  await button(page, "Sign in instead").click();

  await page.getByLabel("Password").waitFor();
});
