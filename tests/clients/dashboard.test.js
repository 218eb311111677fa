// The dashboard in a browser, where its pages refresh by themselves.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DUE_NOW,
  eventually,
  launchBrowser,
  openDashboard,
  PASSWORD,
  scrollsSideways,
  startShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);
await shop.createProduct("MUG", "9.50", 100);

const signIn = (options) => openDashboard(shop, browser, "admin@shop.example", options);

const { page, problems } = await signIn();
const dialog = page.getByRole("dialog");
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();

async function submit(fields, button) {
  for (const [label, value] of Object.entries(fields)) {
    await dialog.getByLabel(label, { exact: true }).fill(value);
  }
  await dialog.getByRole("button", { name: button }).click();
  await page.locator("#notice.good").waitFor();
}

test("a product named <b>x</b> is put on sale, and the bar moves while buyers rush", async () => {
  await follow("Products");
  await follow("New product");
  await submit({ Name: "<b>x</b>", SKU: "X", Price: "20", Stock: "10" }, "Create product");
  await follow("Put on seckill");
  await dialog.getByLabel("Sale price").fill("5");
  await dialog.getByLabel("Units", { exact: true }).fill("4");
  await dialog.getByRole("button", { name: "Create sale" }).click();
  await page.getByRole("heading", { name: "<b>x</b>" }).waitFor();
  const id = page.url().split("/").pop();
  const pause = page.getByRole("button", { name: "Pause", exact: true });
  await pause.focus();

  const buy = "mutation($id: ID!) { seckillBuy(id: $id) { ticket { id } } }";
  for (const [wave, width] of ["50.00%", "100.00%"].entries()) {
    const buyers = await Promise.all([1, 2].map((n) => shop.customer(`${wave}.${n}@shop.example`)));
    await Promise.all(buyers.map((buyer) => buyer(buy, { id })));
    await page.locator(`#stock rect.held[width="${width}"]`).waitFor();
  }

  assert.ok(await pause.evaluate((button) => button === document.activeElement));
  assert.equal(await page.locator("h1 b").count(), 0);
});

test("an order counts down, and is cancelled after a confirmation", async () => {
  await follow("Orders");
  const clock = page.locator(".orders .countdown").first();
  const before = await clock.textContent();
  await eventually("the countdown to tick", async () => (await clock.textContent()) < before);

  await page.locator(".orders td a").first().click();
  await follow("Cancel order");
  await submit({}, "Cancel order");

  assert.deepEqual(await page.locator(".timeline b").allTextContents(), ["Created", "Cancelled"]);
});

test("a dead letter is followed from the overview, and retried", async () => {
  await shop.sql(`INSERT INTO dead_letters (id, queue, body, reason)
    VALUES ('one', 'cart-changes', '{"version":1,"data":{"versions":[]}}', 'a fault since mended')`);
  await follow("Overview");
  await follow("Retry or discard");
  await page.getByText("a fault since mended").waitFor();

  await page.getByRole("button", { name: "Retry", exact: true }).click();

  await page.getByText("Sent a message to cart-changes again.").waitFor();
  assert.deepEqual(await shop.sql("SELECT id FROM dead_letters"), []);
  assert.deepEqual(problems, []);
});

test("a refresh keeps half-typed input, and a page that cannot refresh says so", async () => {
  await follow("Products");
  await page.getByLabel("Name or SKU").fill("half-ty");
  await shop.createProduct("LAMP", "45", 1);
  await page.getByText("Product LAMP").waitFor();
  assert.equal(await page.getByLabel("Name or SKU").inputValue(), "half-ty");

  await page.context().setOffline(true);
  await page.getByText("Rushcart cannot be reached. This page is from").waitFor();
  await page.context().setOffline(false);
  await page.locator("#stale").waitFor({ state: "hidden" });
});

let drawPath;

test("a draw in two sizes is set up in the dialog, and its page follows it to the result", async () => {
  await follow("Seckills");
  await follow("New seckill");
  await dialog.getByText("More items, such as sizes").click();
  await dialog.getByLabel("Winners").selectOption("By a draw");
  const first = { Name: "Raffle", SKU: "MUG", "Sale price": "5", Units: "1" };
  await dialog.getByLabel("Start", { exact: true }).fill("2036-11-11T20:00");
  for (const [label, value] of Object.entries({ ...first, "SKU 2": "X" })) {
    await dialog.getByLabel(label, { exact: true }).fill(value);
  }
  await dialog.getByRole("button", { name: "Create sale" }).click();
  await dialog.getByText("Entries open at once, and the items and prices").waitFor();
  await submit({}, "Create sale");
  drawPath = new URL(page.url()).pathname.replace("/admin/", "");
  const id = drawPath.split("/").pop();

  const enter =
    'mutation($id: ID!) { seckillEnter(id: $id, sku: "MUG") { userErrors { message } } }';
  for (const name of ["one", "two"])
    await (await shop.customer(`${name}@shop.example`))(enter, { id });
  await page.getByRole("row", { name: "MUG 1 2 2" }).waitFor();
  assert.deepEqual(await violations(page), []);
  await shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${id}'`);

  await page.getByRole("row", { name: "MUG 1 2 1 1" }).waitFor();
  await page.getByText(`rushcart verify-draw --url ${shop.url} --beacon RELAY_URL ${id}`).waitFor();
});

for (const [name, options] of Object.entries({
  "light, on a desktop": { colorScheme: "light" },
  "dark, on a phone": { colorScheme: "dark", viewport: { width: 375, height: 700 } },
})) {
  test(`every page is accessible and fits its screen: ${name}`, async () => {
    const { page, problems } = await signIn(options);
    const [{ id, customer_id, seckill_id }] = await shop.sql("SELECT * FROM orders LIMIT 1");
    const paths = `login orders orders/all orders/refunds orders/disputes orders/${id}
      customers/${customer_id}
      seckills seckills/new seckills/${seckill_id} ${drawPath} ${drawPath}/edit
      merges products products/upload load cache queues audit customers staff staff/new`;

    const faults = await violations(page);
    for (const path of paths.split(/\s+/)) {
      await page.goto(`${shop.url}/admin/${path}`);
      faults.push(...(await violations(page)));
      if (await scrollsSideways(page)) faults.push(`${path} scrolls sideways`);
    }

    assert.deepEqual([...faults, ...problems], []);
  });
}
