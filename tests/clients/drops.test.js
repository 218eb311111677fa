// Sales of several items as a visitor of the demo shop meets them, and the demo's supply of draws.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DUE_NOW,
  eventually,
  launchBrowser,
  openShop,
  press,
  scrollsSideways,
  signIn,
  startDemoShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);
const PHONE = { colorScheme: "dark", viewport: { width: 320, height: 700 } };

async function shopper(name, options) {
  const { page, problems } = await openShop(browser, shop, { reducedMotion: "reduce", ...options });
  await signIn(page, `${name}@shop.example`, "Create account");
  const sneaker = page.locator("#sales article", { hasText: "Court sneaker" });
  return { page, problems, sneaker };
}

const size = (card, name) => card.getByRole("radio", { name });

test("each size shows its own stock and waitlist, live, and a lost order is not called a win", async () => {
  const [winner, waiter] = await Promise.all([shopper("winner", PHONE), shopper("waiter")]);

  await size(waiter.sneaker, "42 2 waiting").check();
  await press(waiter.sneaker, "Join the waitlist");
  await waiter.sneaker.getByText("You are number 3 on the waitlist.").waitFor();
  await size(winner.sneaker, "42 3 waiting").waitFor();
  await press(waiter.sneaker, "Leave the waitlist");
  await waiter.sneaker.getByText("You gave up your place.").waitFor();

  await size(winner.sneaker, "41 3 left").check();
  await winner.sneaker.getByRole("button", { name: "Buy now" }).dblclick();
  await winner.sneaker.getByRole("button", { name: /Pay within \d\d:\d\d/ }).waitFor();
  await size(waiter.sneaker, "41 2 left").waitFor();
  await winner.page.locator("#orders").getByText("1 × Court sneaker, 41").waitFor();
  assert.deepEqual(
    [await violations(winner.page), await scrollsSideways(winner.page)],
    [[], false],
  );

  await press(winner.page.locator("#orders"), "Cancel");
  const question = winner.page.getByRole("dialog");
  await question.getByText("1 × Court sneaker, 41").waitFor();
  await question.getByText("Nobody wins a sale twice").waitFor();
  await press(question, "Cancel the order");
  await winner.sneaker.getByText("its unit is gone").waitFor();
  assert.deepEqual([...winner.problems, ...waiter.problems], []);
});

test("the demo keeps a contested draw coming, also when its stock is gone", async () => {
  const { admin } = shop;
  const coming = async () => {
    const { nodes } = await admin(
      "{ seckills(states: [SCHEDULED]) { nodes { id draw { entryCount } stock { total } } } }",
    );
    return nodes.find(({ draw, stock }) => draw?.entryCount > stock.total);
  };
  const { id } = await eventually("a contested draw", coming);
  const { available } = await admin('{ stockLevel(sku: "JACKET-M") { available } }');
  await admin(
    'mutation($delta: Int!) { stockAdjust(sku: "JACKET-M", delta: $delta) { userErrors { message } } }',
    { delta: -available },
  );

  await shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${id}'`);

  await eventually("the next draw", async () => ((await coming())?.id ?? id) !== id);
});
