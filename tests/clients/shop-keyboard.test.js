// The demo shop from a keyboard: the focus stays near what was done.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cartHolds, launchBrowser, openShop, press, startDemoShop } from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);

const enter = (page, name) => page.getByRole("button", { name, exact: true }).press("Enter");
const focusIsOn = (page, selector) => page.locator(`${selector}:focus`).waitFor();

test("when a control goes, the focus moves to what was around it, or to the new order", async () => {
  const email = "typist@shop.example";
  await shop.customer(email);
  const { page, problems } = await openShop(browser, shop, { email });
  for (const name of ["Desk lamp", "Stoneware mug", "Stoneware mug"])
    await press(page, `Add ${name}`);
  await page.locator("#cart").getByText("$69.00").waitFor();

  await enter(page, "One less Stoneware mug");
  await focusIsOn(page, "#cart li");
  await enter(page, "Remove Desk lamp");
  await focusIsOn(page, "#cart");
  await page.keyboard.press("Tab");
  await focusIsOn(page, "[aria-label='Buy Stoneware mug']");

  await enter(page, "Check out");
  await focusIsOn(page, "#orders article");
  await enter(page, "Cancel");
  await page.keyboard.press("Enter");
  await focusIsOn(page, "#orders .heading button");
  await enter(page, "Pay $12.00 (sandbox)");
  await page.getByText("Paid", { exact: true }).waitFor();
  await focusIsOn(page, "#orders article");
  assert.deepEqual(problems, []);
  await page.close();
});

test("a guest's dialog hands the focus on to their order", async () => {
  const { page } = await openShop(browser, shop);
  await press(page, "Add Desk lamp");
  await cartHolds(page, "Desk lamp");

  await enter(page, "Check out");
  await focusIsOn(page, "#guest-checkout input");
  await page.keyboard.type("guest@shop.example\n");

  await focusIsOn(page, "#orders article");
});
