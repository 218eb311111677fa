// The demo shop under quick hands: double clicks, and clicks that outrun the network.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cancelOrder,
  cartHolds,
  launchBrowser,
  openShop,
  PASSWORD,
  press,
  startDemoShop,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);

const button = (page, name) => page.getByRole("button", { name, exact: true });

/** Collects the names of the mutations that the page sends from now on. */
function mutationsOf(page) {
  const names = [];
  page.on("request", (request) => {
    const [, name] = request.postData()?.match(/"mutation[^{]*\{(?:\\n|\s)*(\w+)/) ?? [];
    if (name && name !== "cartCreate") names.push(name);
  });
  return names;
}

/** Holds edits of the cart back. Returns a function that releases them, each to `end`. */
async function holdEdits(page, end) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/graphql", (route) =>
    route.request().postData().includes("cartLines")
      ? released.then(() => end(route))
      : route.fallback(),
  );
  return release;
}

/** Clicks twice. The second click lands on `next`, wherever the first has moved that element. */
async function doubleClick(first, next) {
  await first.click();
  await next.hover();
  const { mouse } = next.page();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

test("the second half of a double click presses nothing", async () => {
  const email = "quick@shop.example";
  const { page, problems } = await openShop(browser, shop, {
    viewport: { width: 1280, height: 1400 },
  });
  await press(page, "Sign in");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(PASSWORD);
  const sent = mutationsOf(page);
  await button(page, "Create account").dblclick();
  await button(page, "Sign out").waitFor();
  assert.equal(await page.locator("#sign-in-problem").textContent(), "");

  for (const name of ["Desk lamp", "Stoneware mug", "Dotted notebook"])
    await press(page, `Add ${name}`);
  await cartHolds(page, "Desk lamp", "Stoneware mug", "Dotted notebook");
  await doubleClick(button(page, "Remove Desk lamp"), button(page, "Remove Stoneware mug"));
  await doubleClick(button(page, "Check out"), button(page, "Pay $20.50 (sandbox)"));
  const draw = page.locator("#draws");
  await draw.getByRole("radio").first().check();
  await doubleClick(button(draw, "Enter the draw"), button(draw, "Withdraw"));
  await cancelOrder(page);
  await page.getByText("Cancelled", { exact: true }).waitFor();

  assert.deepEqual(sent, [
    "signUp",
    ...Array(3).fill("cartLinesAdd"),
    "cartLinesUpdate",
    "checkout",
    "seckillEnter",
    "orderCancel",
  ]);
  assert.deepEqual(problems, []);
  await page.close();
});

test("nor does a second tap that the browser does not count as one", async () => {
  const { page } = await openShop(browser, shop, { hasTouch: true });
  await press(page, "Add Desk lamp");
  await press(page, "Add Stoneware mug");
  await page.locator("#cart").getByText("$57.00").waitFor();
  // With its timers stopped, the page takes the two taps as close together on any machine.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  const { x, y } = await button(page, "Remove Desk lamp").boundingBox();
  const isOnButton = () =>
    page.evaluate(([x, y]) => document.elementFromPoint(x, y).matches("button"), [x + 9, y + 9]);

  await page.touchscreen.tap(x + 9, y + 9);
  await cartHolds(page, "Stoneware mug");

  assert.equal(await isOnButton(), false);
  await page.clock.runFor(1000);
  assert.equal(await isOnButton(), true);
  await page.close();
});

test("clicks that outrun the network all count, and checkout waits for them", async () => {
  const { page, problems } = await openShop(browser, shop);
  await press(page, "Add Stoneware mug");
  await page.locator("#cart li").getByText("$12.00").waitFor();
  const release = await holdEdits(page, (route) => route.fallback());

  await button(page, "One more Stoneware mug").click({ clickCount: 5 });
  await button(page, "Add Stoneware mug").dblclick();
  await button(page, "One less Stoneware mug").dblclick();
  assert.equal(await page.locator("#cart output").textContent(), "6");
  await press(page, "Check out");
  release();
  await page.getByLabel("Contact address").fill("guest@shop.example");
  await doubleClick(button(page, "Place order"), button(page, "Pay $72.00 (sandbox)"));

  await cancelOrder(page);
  await page.getByText("Cancelled", { exact: true }).waitFor();
  assert.deepEqual(problems, []);
  await page.close();
});

test("a line is not ordered when the edit that unticked it fails after Check out", async () => {
  const email = "unlucky@shop.example";
  const elsewhere = await shop.customer(email);
  await elsewhere(
    'mutation { cartLinesAdd(lines: [{ sku: "MUG" }, { sku: "TEA" }]) { __typename } }',
  );
  const { page } = await openShop(browser, shop, { email });
  const release = await holdEdits(page, (route) => route.abort());
  const tick = page.getByRole("checkbox", { name: "Buy Stoneware mug" });

  await tick.uncheck();
  await press(page, "Check out");
  release();

  await page.locator("#cart button[aria-busy]").waitFor({ state: "detached" });
  assert.ok(await tick.isChecked());
  assert.deepEqual(await elsewhere("{ orders { nodes { id } } }"), { nodes: [] });
});
