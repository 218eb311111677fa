// Uploading, previewing and importing a catalog file, in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
shop.run(["admin", "create", "admin@shop.example"], PASSWORD);

const { page, assertUsable } = await openDashboard(shop, browser, "admin@shop.example", {
  viewport: { width: 390, height: 800 },
});

/** @param {string} name */
const sample = (name) =>
  readFileSync(new URL(`../shop/catalog_files/files/${name}`, import.meta.url));
/** @param {string} name */
const button = (name) => page.getByRole("button", { name, exact: true });

/** @param {Buffer} buffer */
async function upload(buffer) {
  await page.goto(`${shop.url}/admin/products`);
  await page.getByRole("link", { name: "Upload a file" }).click();
  await page.locator("[type=file]").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer });
  await button("Preview").click();
}

test("on a phone, an admin previews a Shopify export, imports it, and goes back", async () => {
  await upload(sample("shopify.csv"));
  await page.getByRole("heading", { name: "Read as a Shopify export" }).waitFor();
  await page.getByText("only add a picture: 1 (line 6).").waitFor();
  assert.equal(await page.getByLabel("SKU").inputValue(), "Variant SKU");
  await assertUsable();

  await button("Import").click();
  await page.getByText("Imported: 4 created").waitFor();
  await page.goBack();

  await page.getByText("This file has been imported").waitFor();
  await assertUsable();
});

test("an admin chooses a file's encoding and columns, and imports what was previewed", async () => {
  await upload(Buffer.from("Nummer;Bezeichnung;VK;EK;Stück\nPOT;Töpfchen;9,90;4;7\n", "latin1"));
  await page.getByText("Choose the file's encoding below.").waitFor();
  await page.getByLabel("Encoding").selectOption("windows-1252");
  await button("Update the preview").click();
  await page.getByText("Choose the columns below.").waitFor();
  await assertUsable();

  const titles = { SKU: "Nummer", Name: "Bezeichnung", Price: "EK", Stock: "Stück" };
  for (const [column, title] of Object.entries(titles)) {
    await page.getByLabel(column, { exact: true }).selectOption(title);
  }
  await button("Update the preview").click();
  await page.getByText("POT: new, Töpfchen at 4.00, stock 7").waitFor();
  await page.getByLabel("Price").selectOption("VK");
  assert.ok(await button("Import").isDisabled());
  await button("Update the preview").click();
  await page.getByText("Töpfchen at 9.90").waitFor();
  await button("Import").click();
  await page.getByText("Imported: 1 created").waitFor();

  const { nodes } = await shop.admin(
    `{ products(search: "topf") { nodes { available price { amount } } } }`,
  );
  assert.deepEqual(nodes, [{ available: 7, price: { amount: "9.90" } }]);
});

test("an admin chooses a workbook's sheet, and its columns by their positions", async () => {
  await upload(sample("two-sheets.xlsx"));
  await page.getByText('The sheet "Suppliers" was read').waitFor();
  await page.getByLabel("Sheet").selectOption("Prices");
  await button("Update the preview").click();
  await page.getByText("the column Price twice, as #3 and #4.").waitFor();

  const labels = { SKU: "Code", Name: "Label", Price: "Price (#4)", Stock: "#5, without a title" };
  for (const [column, label] of Object.entries(labels)) {
    await page.getByLabel(column, { exact: true }).selectOption({ label });
  }
  await button("Update the preview").click();
  await page.getByText("0017: new, Hook at 19.99, stock 5").waitFor();
  await assertUsable();
  await button("Import").click();

  await page.getByText("Imported: 1 created").waitFor();
});

test("an import whose preview is out of date shows a new preview", async () => {
  /** @param {string} price */
  const saveTea = (price) =>
    shop.admin(`mutation {
      productsUpsert(products: [{ sku: "TEA", name: "Tea", price: "${price}" }]) { userErrors { message } }
    }`);
  await saveTea("5");
  await upload(Buffer.from("sku,name,price\nTEA,Tea,5\nJAM,Jam,3\n"));
  await page.getByText("JAM: new").waitFor();
  await saveTea("6");

  await button("Import").click();

  await page.getByText("The catalog has changed since the preview").waitFor();
  await page.getByText("TEA: price 6.00 → 5.00").waitFor();
  await assertUsable();
  await button("Import").click();
  await page.getByText("Imported: 1 created, 1 changed").waitFor();
});

test("a file that is too big is refused in the form, before it is sent", async () => {
  await upload(Buffer.alloc(17 * 2 ** 20, "x"));

  const message = await page
    .locator("dialog [type=file]")
    .evaluate((/** @type {HTMLInputElement} */ input) => input.validationMessage);
  assert.match(message, /over 16 MiB/);
});
