// In the demo shop, what a shopper must act on is in view, also on the smallest phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cartHolds,
  eventually,
  launchBrowser,
  openShop,
  orderElsewhere,
  press,
  scrollsSideways,
  signIn,
  startDemoShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);
const viewport = { width: 320, height: 640 };

/** Waits until the element is on the screen and uncovered, with no scrolling. */
const inView = (locator) =>
  eventually(`${locator} to be in view`, () =>
    locator.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }),
  );

test("a merge is seen from far down the page, and can be undone on another device", async () => {
  const email = "merger@shop.example";
  const elsewhere = await shop.customer(email);
  await elsewhere('mutation { cartLinesAdd(lines: [{ sku: "LAMP" }]) { userErrors { code } } }');
  const { page } = await openShop(browser, shop, { viewport });
  await press(page, "Add Stoneware mug");
  await cartHolds(page, "Stoneware mug");
  await page.locator("#cart").scrollIntoViewIfNeeded();

  await signIn(page, email);
  await inView(page.getByRole("button", { name: "Yes, add to my cart" }));
  await press(page, "Yes, add to my cart");
  await inView(page.getByRole("button", { name: "Undo" }));
  await press(page, "Dismiss");
  await page.locator("#cart").getByRole("button", { name: "Undo" }).waitFor();

  const { page: laptop } = await openShop(browser, shop, { email });
  await inView(laptop.getByRole("button", { name: "Undo" }));
  await press(laptop, "Undo");
  await cartHolds(page, "Desk lamp");
  await page.getByRole("button", { name: "Undo" }).waitFor({ state: "detached" });
  await Promise.all([page.close(), laptop.close()]);
});

test("the nearest deadline is in view, unpaid orders come first, and older ones on request", async () => {
  const email = "regular@shop.example";
  const elsewhere = await shop.customer(email);
  const unpaid = await orderElsewhere(elsewhere, "MUG");
  for (let count = 0; count < 11; count++) {
    const { id } = await orderElsewhere(elsewhere, "TEA");
    await elsewhere("mutation($id: ID!) { orderCancel(id: $id) { userErrors { code } } }", { id });
  }
  await shop.admin(
    "mutation($id: ID!) { orderExtend(id: $id, seconds: 3600) { userErrors { code } } }",
    { id: unpaid.id },
  );
  const { page, problems } = await openShop(browser, shop, { email, viewport });
  const orders = page.locator("#orders article");
  await inView(page.getByRole("button", { name: "Pay $12.00 (sandbox)" }));

  await press(page.locator("#sales article", { hasText: "headphones" }), "Buy now");
  await inView(page.getByRole("button", { name: "Pay $49.00 (sandbox)" }));
  await inView(orders.first().getByText(/\d\d:\d\d to pay/));
  assert.match(await orders.nth(1).textContent(), new RegExp(unpaid.number));
  assert.equal(await orders.count(), 12);

  await press(page, "Show older orders");
  await orders.nth(12).waitFor();
  assert.equal(await page.getByRole("button", { name: "Show older orders" }).count(), 0);
  assert.deepEqual([await violations(page), problems], [[], []]);
  await page.close();
});

test("on a phone a thumb can hit every control, and Cancel is not beside Pay", async () => {
  const email = "thumb@shop.example";
  await orderElsewhere(await shop.customer(email), "MUG");
  const phone = { email, hasTouch: true, viewport: { width: 390, height: 844 } };
  const { page } = await openShop(browser, shop, phone);
  await press(page, "Add Desk lamp");
  await cartHolds(page, "Desk lamp");
  const boxOf = (name) => page.getByRole("button", { name }).boundingBox();
  const [cancel, pay] = [await boxOf("Cancel"), await boxOf("Pay $12.00")];

  const tooSmall = await page
    .locator("button, select, input:not([type=checkbox]), a:not(p a)")
    .filter({ visible: true })
    .evaluateAll((controls) =>
      controls
        .filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 36)
        .map(({ outerHTML }) => outerHTML),
    );

  assert.deepEqual(tooSmall, []);
  assert.ok(pay.y - (cancel.y + cancel.height) >= 24);
  await page.close();
});

test("a price in the millions fits wherever it is shown", async () => {
  const email = "collector@shop.example";
  await shop.createProduct("YACHT", "98765432.10", 9);
  await shop.createSeckill("YACHT", 1);
  await orderElsewhere(await shop.customer(email), "YACHT");
  const { page } = await openShop(browser, shop, { email });
  await press(page, "Add Product YACHT");
  await cartHolds(page, "Product YACHT");
  const prices = page.getByText("$98,765,432.10");
  await prices.nth(5).waitFor();

  for (const width of [1280, 390, 320]) {
    await page.setViewportSize({ width, height: 700 });
    const cutOff = await page
      .locator("main .card")
      .evaluateAll((cards) =>
        cards.filter((card) => card.scrollWidth > card.clientWidth).map((card) => card.textContent),
      );
    assert.deepEqual([width, cutOff, await scrollsSideways(page)], [width, [], false]);
  }
});
