// The example tabs of the GraphiQL page, run in a browser against the demo shop.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, launchBrowser, openShop, press, startDemoShop } from "./support/index.js";

const shop = await startDemoShop();
const browser = await launchBrowser();

/** What each tab's result must show, in the order of the tabs. */
const TABS = {
  Products: /"sku": "/,
  Add: /"sku": "MUG",\s+"quantity": 2/,
  Edit: /"sku": "MUG",\s+"quantity": 3/,
  Code: /"problem": null/,
  SignUp: /"status": "(APPLIED|PENDING)"/,
  Checkout: /"status": "PENDING_PAYMENT"/,
  Countdown: /"remainingSeconds": \d+/,
  Pay: /"status": "PAID"/,
  Sales: /"available": [1-9]/,
  Buy: /"status": "(QUEUED|CONFIRMED)"/,
  Ticket: /"status": "CONFIRMED"/,
  Stock: /"held": [1-9]/,
  Drops: /"commitment": "[0-9a-f]{64}"/,
  Size: /"sku": "SNEAKER-40",\s+"status": "(QUEUED|CONFIRMED)"/,
  Enter: /"status": "ENTERED"/,
  Draw: /"entryCount": [1-9]/,
  Parcels: /"fulfillmentStatus": "DUE"/,
  Search: /"email": "shopper-\w+@example.com"/,
};
const SHOPPERS_TABS = Object.keys(TABS).filter((name) => name !== "Search");

const FAILED = /"errors"|"code"/;

const tabsOf = (page) => page.locator(".graphiql-tab-button");
const queryEditorOf = (page) => page.locator(".graphiql-query-editor .CodeMirror");

async function show(page, name) {
  // GraphiQL learns the operation's name a moment after it shows the tab.
  const operationName = () =>
    queryEditorOf(page).evaluate((editor) => editor.CodeMirror.operationName);
  await tabsOf(page).getByText(name, { exact: true }).click();
  await eventually(`the ${name} tab`, async () => (await operationName()) === name);
}

async function run(page, name) {
  await show(page, name);
  return execute(page, name);
}

/** Runs the tab on show, and returns its result once that is an error or what is expected. */
async function execute(page, name) {
  // The editor draws only the lines in view, so its text is read through its API.
  const resultText = () =>
    page.locator(".result-window .CodeMirror").evaluate((editor) => editor.CodeMirror.getValue());
  await page.getByRole("button", { name: "Execute query" }).click();
  return eventually(`the result of ${name}`, async () => {
    const text = await resultText();
    return (TABS[name].test(text) || FAILED.test(text)) && text;
  });
}

test("GraphiQL's example tabs run in order from any state, with no network", async () => {
  const { page, problems } = await openShop(browser, shop, {
    viewport: { width: 1400, height: 900 },
  });
  await press(page, "Add Desk lamp");
  await page.locator("#cart").getByText("$45.00").first().waitFor();
  await page.goto(`${shop.url}/graphiql`);
  await tabsOf(page).first().waitFor();
  assert.deepEqual(await tabsOf(page).allTextContents(), Object.keys(TABS));
  assert.match(await run(page, "Pay"), /You have no order yet/);

  // The second tour begins signed in, and the page is reloaded on the way.
  for (const reloadsBefore of [[], ["Add", "Pay", "Ticket", "Draw"]]) {
    for (const name of SHOPPERS_TABS) {
      if (reloadsBefore.includes(name)) await page.reload();
      assert.doesNotMatch(await run(page, name), FAILED);
    }
  }
  const paid = await shop.sql("SELECT 1 FROM orders WHERE status = 'PAID'");
  const lamps = await shop.sql("SELECT 1 FROM order_lines WHERE sku = 'LAMP'");
  assert.deepEqual([paid.length, lamps.length], [2, 0]);

  await show(page, "Search");
  await page.getByRole("button", { name: "Headers", exact: true }).click();
  await page
    .locator(".graphiql-editor-tool .CodeMirror:visible")
    .last()
    .evaluate(
      (editor, key) => editor.CodeMirror.setValue(`{ "Authorization": "Bearer ${key}" }`),
      shop.apiKey,
    );
  // Another click on the tab would drop the headers, as GraphiQL saves them only after a pause.
  assert.doesNotMatch(await execute(page, "Search"), FAILED);

  await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
  await page.getByRole("link", { name: "Subscription", exact: true }).waitFor();
  assert.deepEqual(problems, []);
});

test("every tab and every line of its example is in view on a laptop's screen", async () => {
  const { page } = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  await page.goto(`${shop.url}/graphiql`);
  await tabsOf(page).last().waitFor();

  const cutOff = await tabsOf(page).evaluateAll((tabs) =>
    tabs
      .filter((tab) => {
        const { right, y, height } = tab.getBoundingClientRect();
        const isEndShown = tab.parentElement.contains(
          document.elementFromPoint(right - 2, y + height / 2),
        );
        return !isEndShown || tab.scrollWidth > tab.clientWidth;
      })
      .map((tab) => tab.textContent),
  );

  assert.deepEqual(cutOff, []);
  for (const name of Object.keys(TABS)) {
    await show(page, name);
    const { width, clientWidth } = await queryEditorOf(page).evaluate((editor) =>
      editor.CodeMirror.getScrollInfo(),
    );
    assert.ok(width <= clientWidth, `${name} needs ${width} px, and has ${clientWidth}`);
  }
});
