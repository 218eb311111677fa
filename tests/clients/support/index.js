// What the tests in this folder share. A typical file:
//
//   const [shop, browser] = await Promise.all([startShop(), launchBrowser()]);
//   test("…", async () => {
//     const { page, problems } = await browser.newPage();
//     await page.goto(`${shop.url}/admin`);
//   });

export { scrollsSideways, violations } from "./accessibility.js";
export { openDashboard } from "./admin.js";
export { launchBrowser } from "./browser.js";
export { DUE_NOW, PASSWORD, startBeacon, startDemoShop, startShop } from "./shop.js";
export { cancelOrder, cartHolds, openShop, orderElsewhere, press, signIn } from "./shopper.js";
export { eventually } from "./wait.js";
