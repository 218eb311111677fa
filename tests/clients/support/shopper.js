// What a shopper does on the demo shop's page.

import { PASSWORD } from "./shop.js";
import { eventually } from "./wait.js";

/** Opens the shop in a browser of its own. With `email`, that customer is signed in. */
export async function openShop(browser, shop, { email, ...options } = {}) {
  const { page, problems } = await browser.newPage(options);
  if (email) {
    const query = `mutation { signIn(email: "${email}", password: "${PASSWORD}") { __typename } }`;
    await page.request.post(`${shop.url}/graphql`, { data: { query } });
  }
  await page.goto(`${shop.url}/shop`);
  return { page, problems };
}

export const cartHolds = (page, ...names) =>
  eventually(`a cart of ${names}`, async () => {
    const shown = await page.locator("#cart h3").allTextContents();
    return shown.join() === names.join();
  });

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Cancels the page's only unpaid order. */
export async function cancelOrder(page) {
  await press(page.locator("#orders"), "Cancel");
  await press(page, "Cancel the order");
}

export async function signIn(page, email, button = "Sign in") {
  await press(page, "Sign in");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("dialog").getByRole("button", { name: button }).click();
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** Orders one unit through the API, as on another device, and returns the order. */
export async function orderElsewhere(customer, sku) {
  const add =
    "mutation($sku: String!) { cartLinesAdd(lines: [{ sku: $sku }]) { userErrors { code } } }";
  await customer(add, { sku });
  const { order } = await customer(
    `mutation($key: String!) {
      checkout(input: { idempotencyKey: $key }) { order { id number } userErrors { code } } }`,
    { key: crypto.randomUUID() },
  );
  return order;
}
