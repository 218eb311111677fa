// Sizes, prints, limits, currencies and codes in the demo shop, in a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cartHolds,
  launchBrowser,
  openShop,
  press,
  scrollsSideways,
  signIn,
  startDemoShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);

const open = (options) => openShop(browser, shop, options);
const inCart = (page, text) => page.locator("#cart").getByText(text, { exact: true }).first();

async function addHoodie(page, size, print) {
  await press(page, "Choose Printed hoodie");
  await page
    .getByRole("dialog")
    .getByRole("radio", { name: new RegExp(`^${size} `) })
    .check();
  await page.getByLabel("Your print").fill(print);
  await press(page, "Add to cart");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}

async function applyCode(page, code) {
  await page.getByLabel("Discount code").fill(code);
  await press(page, "Apply");
}

test("two hoodies with different prints stay apart, and a print stays text", async () => {
  const { page, problems } = await open({ viewport: { width: 390, height: 800 } });
  await signIn(page, "printer@shop.example", "Create account");

  await addHoodie(page, "M", "Day");
  await addHoodie(page, "M", "<b>Night</b>");
  await addHoodie(page, "M", "Day");

  await cartHolds(page, "Printed hoodie, M", "Printed hoodie, M");
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);
  await press(page, "Check out");
  const items = "2 × Printed hoodie, M (Print: Day), 1 × Printed hoodie, M (Print: <b>Night</b>)";
  await page.locator("#orders").getByText(items).waitFor();
  assert.deepEqual(problems, []);
});

test("every picture is one that the API names, and loads", async () => {
  const { page } = await open();
  await page.locator("#products img").first().waitFor();
  const { nodes } = await shop.admin("{ products(first: 100) { nodes { imageUrl } } }");

  const shown = await page
    .locator("#products img")
    .evaluateAll((images) =>
      Promise.all(images.map((image) => image.decode().then(() => image.getAttribute("src")))),
    );

  const named = nodes.map(({ imageUrl }) => imageUrl);
  assert.deepEqual(
    shown.filter((src) => !named.includes(src)),
    [],
  );
});

test("a limited product says so, and the limit holds across orders", async () => {
  const { page } = await open();
  const poster = page.locator("#products li", { hasText: "Limit 2 per customer" });
  const add = () => poster.getByRole("button").click();
  await signIn(page, "collector@shop.example", "Create account");
  await add();
  await add();
  await press(page, "Check out");
  await page.getByText("Your cart is empty.").waitFor();

  await add();
  await press(page, "Check out");

  await page
    .getByRole("alert")
    .getByText(/per customer/)
    .waitFor();
  assert.equal(await page.locator("#orders article").count(), 1);
});

test("a shopper pays in the currency and with the code that the cart showed", async () => {
  const { page, problems } = await open();
  await signIn(page, "traveller@shop.example", "Create account");
  await press(page, "Add Stoneware mug");
  await inCart(page, "$12.00").waitFor();

  await applyCode(page, "nonsense");
  await page.getByRole("alert").getByText(/code/).waitFor();
  await applyCode(page, " welcome10 ");
  await inCart(page, "$10.80").waitFor();
  await page.getByLabel("Currency").selectOption("JPY");

  const { priceIn } = await shop.admin(
    '{ product(sku: "MUG") { priceIn(currencyCode: "JPY") { amount } } }',
  );
  const total = `¥${(priceIn.amount - Math.round(priceIn.amount / 10)).toLocaleString("en")}`;
  await inCart(page, total).waitFor();
  await page.reload();
  await press(page, "Check out");
  await page.locator("#orders").getByText(`${total} with WELCOME10`).waitFor();
  await press(page, `Pay ${total} (sandbox)`);
  await page.getByText("Paid", { exact: true }).waitFor();
  assert.deepEqual(problems, []);
});

test("a visitor gets their cart back after the computer's owner has signed in", async () => {
  await shop.customer("absent@shop.example");
  const { page, problems } = await open();
  await press(page, "Add Desk lamp");
  await cartHolds(page, "Desk lamp");
  await signIn(page, "absent@shop.example");
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await press(page, "Sign out");
  await page.getByText("Your cart is empty.").waitFor();

  await press(page, "Restore my cart");

  await cartHolds(page, "Desk lamp");
  await page.getByRole("button", { name: "Restore my cart" }).waitFor({ state: "detached" });
  assert.deepEqual(problems, []);
});
