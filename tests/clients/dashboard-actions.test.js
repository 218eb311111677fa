// What every action, form, list and table of the dashboard has in common.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
await shop.createProduct("MUG", "9.50", 100);
const EMAIL = "a.customer.with.a.rather.long.address@a-long-domain.shop.example";
const customer = await shop.customer(EMAIL);

/** @param {string} name @param {number} width */
async function signIn(name, width) {
  const email = `${name}@shop.example`;
  shop.run(["admin", "create", email], PASSWORD);
  const { page } = await openDashboard(shop, browser, email, { viewport: { width, height: 800 } });
  return {
    page,
    /** Goes to a page, and follows the link to one of its dialogs. */
    async open(path, link) {
      await page.goto(`${shop.url}/admin/${path}`);
      await page.getByRole("link", { name: link, exact: true }).first().click();
      await page.getByRole("dialog").waitFor();
    },
    fill: (label, text) => page.getByRole("dialog").getByLabel(label, { exact: true }).fill(text),
    press: (name) => page.getByRole("dialog").getByRole("button", { name }).click(),
    notice: (tone) => page.locator(`#notice.${tone}`).innerText(),
  };
}

const ann = await signIn("ann", 1280);
const bob = await signIn("bob", 390);

async function placeOrder() {
  await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }`);
  const input = `{ idempotencyKey: "${crypto.randomUUID()}" }`;
  return (await customer(`mutation { checkout(input: ${input}) { order { id number } } }`)).order;
}

test("the banner and the audit log both tell what came of an action", async () => {
  const { id, number } = await placeOrder();
  await ann.open(`orders/${id}`, "Cancel order");
  await bob.open(`orders/${id}`, "Cancel order");
  const confirm = ann.page.getByRole("dialog").getByRole("button");
  const isSentBySecondClick = await confirm.evaluate((button) =>
    button.dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true })),
  );
  assert.equal(isSentBySecondClick, false);
  await ann.press("Cancel order");
  assert.equal(await ann.notice("good"), `Cancelled order ${number}.`);
  await bob.press("Cancel order");
  assert.match(await bob.notice("plain"), /cancelled already, by ann@shop.example at .* Nothing/);

  await ann.page.goto(`${shop.url}/admin/orders/${id}/mark-paid`);
  await ann.page.getByText("the money pays nothing and becomes a refund").waitFor();
  await ann.page.getByLabel("Reference").fill("BANK-1");
  await ann.page.keyboard.press("Enter");
  assert.match(await ann.notice("warn"), /did not pay order \d+\. .* it must be refunded/);

  await ann.page.goto(`${shop.url}/admin/audit?subject=${id}`);
  const logged = await ann.page.locator(".name b").allTextContents();
  assert.deepEqual(logged, ["Stray payment recorded", "Order cancelled"]);
});

test("a form whose answer was lost acts once, and keeps what it did not change", async () => {
  await ann.open("products?q=MUG", "Put on seckill");
  await ann.fill("Sale price", "5");
  await ann.fill("Units", "4");
  const loseAnswer = (route) => route.fetch({ maxRedirects: 0 }).then(() => route.abort());
  await ann.page.route("**/seckills/new*", loseAnswer, { times: 1 });
  await ann.press("Create sale");
  await ann.page.getByText("No answer came").waitFor();
  await ann.press("Create sale");
  assert.match(await ann.notice("plain"), /^This form was sent before, and acted only then/);
  assert.equal((await shop.sql("SELECT id FROM seckills")).length, 1);

  await shop.createProduct("LAMP", "45", 1);
  await ann.open("products?q=LAMP", "Product LAMP");
  await bob.open("products?q=LAMP", "Product LAMP");
  await ann.fill("Price", "50");
  await ann.page.locator("#field-active").selectOption("false");
  await ann.press("Save");
  await ann.notice("good");
  await bob.fill("Name", "Desk lamp");
  await bob.press("Save");
  assert.equal(await bob.notice("good"), "Saved LAMP: Desk lamp at 50.00 USD, switched off.");
});

test("an export has the rows of the list that it was asked from", async () => {
  const paid = await placeOrder();
  const unpaid = await placeOrder();
  const overpaid = await placeOrder();
  const pay = ({ id }, reference) =>
    shop.admin(`mutation {
      orderMarkPaid(id: "${id}", amount: "9.50", reference: "${reference}") { __typename } }`);
  await pay(paid, "only");
  await pay(overpaid, "first");
  await pay(overpaid, "x".repeat(80));

  for (const [path, orders] of [
    ["orders", [unpaid]],
    [`orders/all?q=${paid.number}`, [paid]],
    [`orders/all?q=${EMAIL}&status=PAID`, [paid, overpaid]],
    [`orders/refunds?q=${overpaid.number}`, [overpaid]],
  ]) {
    await ann.open(path, "Export");
    const [download] = await Promise.all([
      ann.page.waitForEvent("download"),
      ann.press("Download"),
    ]);
    const texts = [
      await ann.page.locator("#list").innerText(),
      readFileSync(await download.path(), "utf8"),
    ];
    const numbers = texts.map((text) => [...new Set(text.match(/\b10000\d\b/g))].sort());
    const expected = orders.map((order) => order.number);
    assert.deepEqual(numbers, [expected, expected], path);
  }
});

test("at 390 px, every cell and button of a table is on the screen", async () => {
  await shop.createProduct("A-VERY-LONG-SKU-".repeat(3), "1234567.89", 1_000_000);
  const [order] = await shop.sql("SELECT id, customer_id FROM orders ORDER BY number DESC");
  const paths = `audit orders/all orders/refunds orders/${order.id} products queues cache
    customers/${order.customer_id}`;

  for (const path of paths.split(/\s+/)) {
    await bob.page.goto(`${shop.url}/admin/${path}`);
    const cells = await bob.page
      .locator("td, td .button")
      .evaluateAll((all) =>
        all.map((cell) => ({ text: cell.textContent, right: cell.getBoundingClientRect().right })),
      );
    const offScreen = cells.filter((cell) => cell.right > 390);
    assert.deepEqual([cells.length > 0, offScreen], [true, []], path);
  }
});

test("at 390 px, every control is high enough for a thumb, and no text touches its card", async () => {
  await shop.sql(
    "INSERT INTO dead_letters (id, queue, body, reason) VALUES ('1', 'merges', '', '')",
  );

  for (const path of ["", "queues", "merges", "audit", "products/new", "discounts", "orders/all"]) {
    await bob.page.goto(`${shop.url}/admin/${path}`);
    const tooLow = await bob.page
      .locator("button, .button, summary, select, nav a")
      .filter({ visible: true })
      .evaluateAll((all) =>
        all.filter((one) => one.getBoundingClientRect().height < 32).map((one) => one.textContent),
      );
    const unpadded = await bob.page
      .locator("section.card > p:not(.banner)")
      .evaluateAll((all) =>
        all.filter((p) => getComputedStyle(p).paddingLeft === "0px").map((p) => p.textContent),
      );
    assert.deepEqual([tooLow, unpadded], [[], []], path);
  }
});

test("a button keeps its target while the ranking around it changes", async () => {
  const rank = (sku, reads) =>
    shop.sql(`INSERT INTO stats (metric, at, label, value)
      VALUES ('hot_key', now(), '${sku}', ${reads})`);
  await rank("FIRST", 1000);
  await ann.page.goto(`${shop.url}/admin/cache?range=24h`);
  await ann.page.getByRole("link", { name: "Evict", exact: true }).first().focus();

  await rank("HOTTER", 2000);
  await ann.page.getByText("HOTTER").waitFor();
  await ann.page.keyboard.press("Enter");
  await ann.press("Evict");

  assert.match(await ann.notice("plain"), /^FIRST was not in the cache/);
  assert.equal(new URL(ann.page.url()).search, "?range=24h");
});

test("a form keeps its input when the session ends, and the doubt of a lost answer", async () => {
  const cy = await signIn("cy", 1280);
  await cy.open("products?q=MUG", "Adjust stock");
  await cy.fill("Change", "5");
  const proxyGivesUp = (route) => route.fulfill({ status: 504, body: "Gateway Timeout" });
  await cy.page.route("**/admin/products/stock*", proxyGivesUp, { times: 1 });
  await cy.press("Adjust stock");
  await cy.page.getByText("No answer came").waitFor();

  await cy.page.context().clearCookies();
  await cy.page.waitForResponse("**/admin/login*");
  await cy.press("Adjust stock");

  await cy.page
    .getByText(/You are signed out.*An earlier try may have been. Look in the audit/)
    .waitFor();
  assert.equal(await cy.page.getByLabel("Change").inputValue(), "5");
  await cy.page.close();
});

test("without Postgres nothing looks well, a form keeps its input, and all recovers", async () => {
  await ann.page.goto(`${shop.url}/admin`);
  await bob.open("products?q=LAMP", "Adjust stock");
  await bob.fill("Change", "5");
  await shop.setDatabaseDown(true);

  await ann.page.locator("#stale.bad", { hasText: "Postgres is not answering" }).waitFor();
  assert.equal(await ann.page.getByText(/^up$/i).filter({ visible: true }).count(), 0);
  await ann.page.getByRole("button", { name: "Sign out" }).click();
  assert.match(await ann.notice("bad"), /You are still signed in/);
  await bob.press("Adjust stock");
  await bob.page.getByText("The form was not acted on.").waitFor();

  await shop.setDatabaseDown(false);
  for (const { page } of [ann, bob]) await page.locator("#stale").waitFor({ state: "hidden" });
  await bob.press("Adjust stock");
  assert.match(await bob.notice("good"), /by \+5, to 6 on hand/);
  await ann.page.getByRole("button", { name: "Sign out" }).click();
  await ann.page.getByLabel("Password").waitFor();
});
