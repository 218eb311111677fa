// The demo shop's main journeys, in a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cancelOrder,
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
const QUESTION = "These items were in this browser. Are they yours?";

const open = (options) => openShop(browser, shop, options);

test("on a shared computer, a visitor's items never reach the owner's cart unasked", async () => {
  const { page, problems } = await open();
  await signIn(page, "owner@shop.example", "Create account");
  await press(page, "Add Desk lamp");
  await cartHolds(page, "Desk lamp");
  await press(page, "Sign out");
  await page.getByText("Your cart is empty.").waitFor();
  await press(page, "Add Stoneware mug");
  await cartHolds(page, "Stoneware mug");

  await signIn(page, "owner@shop.example");
  await page.getByText(QUESTION).waitFor();
  await cartHolds(page, "Desk lamp");
  assert.deepEqual(await violations(page), []);

  await press(page, "Yes, add to my cart");
  await cartHolds(page, "Desk lamp", "Stoneware mug");
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await page.reload();
  await press(page, "Undo");
  await cartHolds(page, "Desk lamp");

  await press(page, "Sign out");
  await cartHolds(page, "Stoneware mug");
  assert.deepEqual(problems, []);
});

test("the cart follows another tab, also after its socket has dropped", async () => {
  const { page } = await browser.newPage();
  const sockets = [];
  await page.routeWebSocket(/graphql/, (socket) => {
    socket.connectToServer();
    sockets.push(socket);
  });
  await page.goto(`${shop.url}/shop`);
  await page.getByText("Your cart is empty.").waitFor();
  const other = await page.context().newPage();
  await other.goto(`${shop.url}/shop`);

  await press(other, "Add Dotted notebook");
  await cartHolds(page, "Dotted notebook");
  await sockets[0].close();
  await press(other, "Add Canvas backpack");

  await cartHolds(page, "Dotted notebook", "Canvas backpack");
  assert.equal(sockets.length, 2);
});

test("a guest signs up at checkout, sees the countdown survive a reload, and pays", async () => {
  const viewport = { width: 375, height: 700 };
  const { page, problems } = await open({ colorScheme: "dark", viewport });
  await press(page, "Add Stoneware mug");
  await cartHolds(page, "Stoneware mug");
  await signIn(page, "newcomer@shop.example", "Create account");

  await press(page, "Check out");
  await page.getByText(/\d\d:\d\d to pay/).waitFor();
  await page.reload();
  await page.getByText(/29:\d\d to pay/).waitFor();
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);
  await press(page, "Pay $12.00 (sandbox)");

  await page.getByText("Paid", { exact: true }).waitFor();
  assert.deepEqual(problems, []);
});

test("a sale opens by itself, sells out, and passes a cancelled unit to the waitlist", async () => {
  const [winner, waiter] = await Promise.all([open(), open()]).then((all) =>
    all.map((one) => one.page),
  );
  await signIn(winner, "winner@shop.example", "Create account");
  await signIn(waiter, "waiter@shop.example", "Create account");
  await winner.getByText(/Opens in \d\d:\d\d/).waitFor();

  const startsAt = new Date(Date.now() + 3000);
  const endsAt = new Date(Date.now() + 3_600_000);
  await shop.admin(
    "mutation($input: SeckillInput!) { seckillCreate(input: $input) { userErrors { message } } }",
    { input: { sku: "KETTLE", quantity: 1, price: "1", startsAt, endsAt } },
  );
  const sale = (page) => page.locator("#sales article", { hasText: "Pour-over kettle" });

  await press(sale(winner), "Buy now");
  await winner.getByText("You got one!").waitFor();
  await sale(waiter)
    .getByText(/If your turn comes, you have \d+ minutes to pay/)
    .waitFor();
  await press(sale(waiter), "Join the waitlist");
  await waiter.getByText("You are number 1 on the waitlist.").waitFor();
  await waiter.reload();
  await waiter.getByText("You are number 1 on the waitlist.").waitFor();
  await cancelOrder(winner);

  await waiter.getByText("You got one!").waitFor();
  assert.match(await waiter.locator("#orders article").textContent(), /1 × Pour-over kettle/);
});
