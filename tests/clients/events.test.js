// Events on the dashboard, with a receiver that verifies signatures, goes down and recovers.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Webhook } from "standardwebhooks";
import { eventually, launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const secret = `whsec_${randomBytes(32).toString("base64")}`;
const accepted = [];
let isDown = true;
const receiver = createServer(async (request, response) => {
  const event = new Webhook(secret).verify(await text(request), Object(request.headers));
  if (isDown) response.writeHead(503, { "retry-after": "600" });
  else accepted.push(event);
  response.end();
}).listen(0, "127.0.0.1");
await once(receiver, "listening");
after(() => receiver.close().closeAllConnections());

const [shop, browser] = await Promise.all([
  startShop({
    RUSHCART_EVENT_WEBHOOK_SECRET: secret,
    RUSHCART_EVENT_WEBHOOK_URL: `http://127.0.0.1:${Object(receiver.address()).port}`,
  }),
  launchBrowser(),
]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.createProduct("MUG", "9.50", 100);
const customer = await shop.customer("shopper@example.com");
const { page, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 844 },
});
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();

test("events that a pause holds are listed with its reason, and Retry all frees them", async () => {
  await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { message } } }`);
  const { order } = await customer(
    "mutation($input: CheckoutInput!) { checkout(input: $input) { order { id } } }",
    { input: { idempotencyKey: randomUUID(), attributes: [{ key: "note", value: "<b>x</b>" }] } },
  );
  await follow("Queues");
  await page.locator("#paused").waitFor();
  isDown = false;
  await customer("mutation($id: ID!) { orderPaySandbox(id: $id) { order { id } } }", order);

  const held = page.locator("#webhook li", { hasText: "order.paid" });
  assert.match(await held.locator(".reason").innerText(), /^held, because .* 503/);
  assert.deepEqual(accepted, []);
  await assertUsable();
  await page.getByRole("button", { name: "Retry all" }).click();

  await eventually("both events", () => accepted.length === 2);
  assert.deepEqual(accepted.map((event) => event.type).sort(), ["order.created", "order.paid"]);
  await page.locator("#webhook .empty").waitFor();
});

test("a kept event is found, shown as text, and sent again with a valid signature", async () => {
  await follow("Events");
  await page.getByLabel("Type of event").selectOption("order.paid");
  await page.getByLabel("An order's number or id").fill("100001");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/type=order.paid/);
  assert.deepEqual(await page.locator("#list td:first-child").allInnerTexts(), ["order.paid"]);
  await assertUsable();

  await follow("order.paid");
  const shown = JSON.parse(await page.locator("#body pre").innerText());
  assert.equal(shown.data.order.attributes[0].value, "<b>x</b>");
  await assertUsable();
  await follow("Send again");
  await page.getByRole("dialog").getByRole("button", { name: "Send again" }).click();

  await page.locator("#notice.good").waitFor();
  assert.deepEqual(await eventually("the event", () => accepted[2]), shown);
});
