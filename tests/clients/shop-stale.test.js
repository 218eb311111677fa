// The demo shop follows what happens elsewhere, with no reload, and says so when it cannot.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cartHolds,
  eventually,
  launchBrowser,
  openShop,
  orderElsewhere,
  PASSWORD,
  press,
  startDemoShop,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);

const product = (page, name) => page.locator("#products li", { hasText: name });
const sale = (page, name) => page.locator("#sales article", { hasText: name });
const expire = ({ id }) => shop.sql(`UPDATE orders SET expires_at = now() WHERE id = '${id}'`);

test("orders, wins and another account appear from wherever they came", async () => {
  const email = "roamer@shop.example";
  const [elsewhere, next] = await Promise.all([email, "next@shop.example"].map(shop.customer));
  const id = await shop.createSeckill("BOTTLE", 1);
  const { page, problems } = await openShop(browser, shop, { email });
  await sale(page, "bottle").getByRole("button", { name: "Buy now" }).waitFor();

  const { number } = await orderElsewhere(elsewhere, "MUG");
  await page.locator("#orders article", { hasText: number }).getByText("to pay").waitFor();
  await elsewhere("mutation($id: ID!) { seckillBuy(id: $id) { userErrors { code } } }", { id });
  await sale(page, "bottle").getByText("You got one!").waitFor();
  await expire((await elsewhere("{ orders(first: 1) { nodes { id } } }")).nodes[0]);
  await sale(page, "bottle").getByText("its unit is gone. Nobody wins a sale twice.").waitFor();
  await page.locator("#orders article", { hasText: "bottle" }).getByText("Expired").waitFor();

  // The cookie changes and nobody tells the page, as when GraphiQL signs in from another tab.
  await next('mutation { cartLinesAdd(lines: [{ sku: "BACKPACK" }]) { userErrors { code } } }');
  const query = `mutation { signIn(email: "next@shop.example", password: "${PASSWORD}") { __typename } }`;
  await page.request.post(`${shop.url}/graphql`, { data: { query } });
  await cartHolds(page, "Canvas backpack");
  assert.equal(await page.locator("#account span").textContent(), "next@shop.example");
  assert.equal(await page.locator("#orders article, .news:not(:empty)").count(), 0);
  assert.deepEqual(problems, []);
  await page.close();
});

test("with no network the page says so and takes an edit back; then it finds its order", async () => {
  const email = "tunnel@shop.example";
  await shop.customer(email);
  const { page } = await openShop(browser, shop, { email });
  let isDown = false;
  const sockets = [];
  await page.routeWebSocket(/graphql/, (socket) => {
    if (isDown) return socket.close();
    socket.connectToServer();
    sockets.push(socket);
  });
  await page.route("**/graphql", async (route) => {
    if (!isDown && route.request().postData().includes("checkout(")) {
      // The order is placed, and its answer lost.
      isDown = true;
      await Promise.all(sockets.splice(0).map((socket) => socket.close()));
      await route.fetch();
    }
    return isDown ? route.abort() : route.fallback();
  });
  await page.reload();
  await press(page, "Add Stoneware mug");
  await press(page, "Add Dotted notebook");
  await page.locator("#cart").getByText("$20.50").waitFor();

  isDown = true;
  const tick = page.getByRole("checkbox", { name: "Buy Stoneware mug" });
  await tick.click();
  await page.getByText("Reconnecting…").waitFor();
  await eventually("the tick to come back", () => tick.isChecked());
  isDown = false;
  await page.getByText("Reconnecting…").waitFor({ state: "hidden" });

  await press(page, "Check out");
  await page.locator("#cart button[aria-busy]").waitFor({ state: "detached" });
  assert.equal(await page.locator("#orders article").count(), 0);
  isDown = false;
  await page.getByRole("button", { name: "Pay $20.50 (sandbox)" }).waitFor();
  await cartHolds(page);
  await page.close();
});

test("what one server's outage breaks is named, and the rest of the page goes on", async () => {
  const { page } = await browser.newPage();
  let isDown = true;
  // The shop gives a guest this answer while Redis is down.
  const errors = [{ message: "Try again.", extensions: { code: "UNAVAILABLE" } }];
  await page.route("**/graphql", (route) =>
    isDown && /\bcart/.test(route.request().postData())
      ? route.fulfill({ json: { errors } })
      : route.fallback(),
  );
  await page.routeWebSocket(/graphql/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((text) => {
      if (!isDown || !text.includes("cartUpdated")) return server.send(text);
      socket.send(JSON.stringify({ type: "error", id: JSON.parse(text).id, payload: errors }));
    });
  });
  const id = await shop.createSeckill("COFFEE", 2);
  await page.goto(`${shop.url}/shop`);

  await page.getByText("Cannot update your cart.").waitFor();
  await sale(page, "Coffee").getByText("2 of 2 left").waitFor();
  await shop.admin(
    "mutation($id: ID!) { seckillAddStock(id: $id, quantity: 1) { userErrors { code } } }",
    { id },
  );
  await sale(page, "Coffee").getByText("3 of 3 left").waitFor();

  isDown = false;
  await eventually("the notice to go", () => page.locator("#trouble").isHidden());
  await press(page, "Add Stoneware mug");
  await cartHolds(page, "Stoneware mug");
  await page.close();
});

test("stock, prices and new sales reach a page that stays open", async () => {
  await shop.createProduct("LAST", "5", 1);
  const [{ page, problems }, rival] = await Promise.all([
    openShop(browser, shop),
    shop.customer("rival@shop.example"),
  ]);
  await press(page, "Add Product LAST");

  const order = await orderElsewhere(rival, "LAST");
  await product(page, "LAST").getByText("Sold out").waitFor();
  await page.locator("#cart").getByText("Not enough in stock").waitFor();
  await expire(order);
  await shop.createProduct("LAST", "7");
  await product(page, "LAST").getByText("1 left").waitFor();
  await product(page, "LAST").getByText("$7.00").waitFor();
  await page.locator("#cart li").getByText("$7.00").waitFor();
  assert.equal(await page.getByText("$5.00").count(), 0);

  // These sales fill more than a page, and the API lists them before any that is live.
  for (let day = 1; day <= 26; day++) await shop.createSeckill("NOTEBOOK", 1, day * 86_400);
  await shop.createSeckill("KETTLE", 1);
  await sale(page, "Pour-over kettle").waitFor();
  const names = await page.locator("#sales h2").allTextContents();
  assert.deepEqual([...new Set(names)].slice(-3), [
    "Pour-over kettle",
    "Instant camera",
    "Dotted notebook",
  ]);
  assert.deepEqual(problems, []);
});
