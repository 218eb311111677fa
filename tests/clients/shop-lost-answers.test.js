// The demo shop when a request or its answer is lost, also across a reload.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cartHolds,
  eventually,
  launchBrowser,
  openShop,
  PASSWORD,
  press,
  signIn,
  startDemoShop,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);

const ordersOf = (email) =>
  shop.sql(`SELECT status FROM orders JOIN customers ON customers.id = customer_id
    WHERE customers.email = '${email}'`);
const unanswered = (page) => page.evaluate(() => JSON.parse(localStorage["rushcart-checkouts"]));

/** Gives the next request that names this mutation to `handle`, and resolves when that is done. */
async function intercept(page, mutation, handle) {
  let isFirst = true;
  let done;
  const handled = new Promise((resolve) => {
    done = resolve;
  });
  await page.route("**/graphql", (route) => {
    if (!isFirst || !route.request().postData().includes(` ${mutation}`)) return route.fallback();
    isFirst = false;
    done(handle(route));
  });
  return { handled };
}

/** Sends a request on from outside the browser, so that not even its cookies come back. */
async function deliver(route) {
  const { cookie } = await route.request().allHeaders();
  const headers = { cookie, origin: shop.url, "content-type": "application/json" };
  const body = route.request().postData();
  const response = await fetch(`${shop.url}/graphql`, { method: "POST", headers, body });
  assert.equal((await response.json()).errors, undefined);
}

const loseAnswer = (route) => deliver(route).then(() => route.abort());

async function beginGuestCheckout(email) {
  const { page } = await openShop(browser, shop);
  await press(page, "Add Stoneware mug");
  await cartHolds(page, "Stoneware mug");
  await press(page, "Check out");
  await page.getByLabel("Contact address").fill(email);
  return page;
}

test("a guest who reloads before the answer to Place order finds the order, and pays", async () => {
  const page = await beginGuestCheckout("reloader@shop.example");
  const { handled } = await intercept(page, "checkout(", deliver);
  await press(page, "Place order");
  await handled;

  await page.reload();

  await press(page, "Pay $12.00 (sandbox)");
  await page.getByText("Paid", { exact: true }).waitFor();
  assert.deepEqual(await ordersOf("reloader@shop.example"), [{ status: "PAID" }]);
  assert.deepEqual(await unanswered(page), []);
  await page.close();
});

test("a checkout that never arrived leaves the cart, and is not placed later unasked", async () => {
  const page = await beginGuestCheckout("unheard@shop.example");
  const { handled } = await intercept(page, "checkout(", () => {});
  await press(page, "Place order");
  await handled;

  await page.reload();
  await cartHolds(page, "Stoneware mug");
  assert.equal((await unanswered(page)).length, 1);
  // The cart comes back to the same lines and total, at another version.
  await press(page, "One more Stoneware mug");
  await press(page, "One less Stoneware mug");

  await page.waitForFunction(() => localStorage["rushcart-checkouts"] === "[]");
  assert.deepEqual(await ordersOf("unheard@shop.example"), []);
  await cartHolds(page, "Stoneware mug");
  await page.close();
});

test("a guest's lost order waits for the guest, and never orders the owner's cart", async () => {
  const owner = await shop.customer("owner@shop.example");
  await owner('mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { code } } }');
  const page = await beginGuestCheckout("visitor@shop.example");
  const { handled } = await intercept(page, "checkout(", deliver);
  await press(page, "Place order");
  await handled;
  await page.goto("about:blank");
  const query = `mutation { signIn(email: "owner@shop.example", password: "${PASSWORD}") { __typename } }`;
  await page.request.post(`${shop.url}/graphql`, { data: { query } });

  await page.goto(`${shop.url}/shop`);
  await cartHolds(page, "Stoneware mug");
  await press(page, "Sign out");

  await page.getByRole("button", { name: "Pay $12.00 (sandbox)" }).waitFor();
  assert.deepEqual(await ordersOf("owner@shop.example"), []);
  await page.close();
});

test("a whole visit in which each mutation's first answer is lost does everything once", async () => {
  const email = "patchy@shop.example";
  const elsewhere = await shop.customer(email);
  const { page } = await openShop(browser, shop);
  await page.getByText("Your cart is empty.").waitFor();
  const unrepeated = new Set();
  await page.route("**/graphql", (route) => {
    const body = route.request().postData();
    const isToBeLost = body.includes('"mutation') && !body.includes("cartCreate");
    if (!isToBeLost || unrepeated.delete(body)) return route.fallback();
    unrepeated.add(body);
    return loseAnswer(route);
  });
  async function step(part, name, outcome) {
    await part.getByRole("button", { name }).click();
    await page.getByText(outcome).first().waitFor();
    await eventually(`the repeat of ${name}`, () => unrepeated.size === 0);
    await page.locator("[aria-busy], .unsettled").first().waitFor({ state: "detached" });
    assert.match(await page.locator("#toast").textContent(), /^(Order \d+ is paid\.)?$/);
  }

  await step(page, "Add Dotted notebook", "Check out");
  await page.getByLabel("Discount code").fill("WELCOME10");
  await step(page, "Apply", "$7.65");
  await signIn(page, email);
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await step(page, "Check out", /:\d\d to pay/);
  await step(page, "Pay $7.65", /^Paid$/);
  const sale = page.locator("#sales article", { hasText: "headphones" });
  await step(sale, "Buy now", "You got one!");
  const draw = page.locator("#draws article");
  await draw.getByRole("radio").first().check();
  await step(draw, "Enter the draw", "You are in the draw.");
  await step(draw, "Withdraw", "You gave up your place.");

  const { nodes } = await elsewhere("{ orders { nodes { status lines { sku quantity } } } }");
  assert.deepEqual(nodes, [
    { status: "PENDING_PAYMENT", lines: [{ sku: "HEADPHONES", quantity: 1 }] },
    { status: "PAID", lines: [{ sku: "NOTEBOOK", quantity: 1 }] },
  ]);
  await page.close();
});

test("a lost answer to Create account or to Sign out ends as if it had come", async () => {
  const { page } = await openShop(browser, shop);
  await press(page, "Add Desk lamp");
  await cartHolds(page, "Desk lamp");

  await intercept(page, "signUp(", loseAnswer);
  await signIn(page, "newcomer@shop.example", "Create account");
  await cartHolds(page, "Desk lamp");
  assert.equal(await page.getByRole("dialog").count(), 0);

  await intercept(page, "signOut", loseAnswer);
  await press(page, "Sign out");
  await page.getByText("Your cart is empty.").waitFor();
  assert.equal(await page.locator("#toast").textContent(), "");

  await press(page, "Sign in");
  await page.getByLabel("Email").fill("newcomer@shop.example");
  await page.getByLabel("Password").fill("somebody else's password");
  await press(page, "Create account");
  await page.getByText("This email already has an account.").waitFor();
  await page.close();
});
