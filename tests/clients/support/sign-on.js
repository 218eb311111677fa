// A shop whose staff sign in through a real OpenID Connect provider, and what they do in a browser.
// The shop is at localhost and the provider at 127.0.0.1, so the browser treats them as two sites.

import assert from "node:assert/strict";
import { afterEach } from "node:test";
import { scrollsSideways, violations } from "./accessibility.js";
import { launchBrowser } from "./browser.js";
import { freePort } from "./ports.js";
import { createProvider } from "./provider.js";
import { startShop } from "./shop.js";

/** Starts the shop and a browser. The provider is down until a test starts it. */
export async function startShopWithProvider() {
  const port = await freePort();
  const publicUrl = `http://localhost:${port}`;
  const provider = await createProvider(publicUrl);
  const [shop, browser] = await Promise.all([
    // All tests sign in from one address, more often than its limit allows.
    startShop({
      ...provider.settings,
      RUSHCART_LISTEN: `127.0.0.1:${port}`,
      RUSHCART_RATE_LIMITS: "false",
    }),
    launchBrowser(),
  ]);

  // An open dashboard keeps refreshing, which would slow the later tests down.
  const openPages = [];
  afterEach(() => Promise.all(openPages.splice(0).map((page) => page.context().close())));

  /** Gives `name` an account at the provider, with these claims changed, and returns its email. */
  function addAccount(name, claims = {}) {
    const email = `${name}@shop.example`;
    provider.accounts.set(name, { email, email_verified: true, ...claims });
    return email;
  }

  /** Like `addAccount`, and also creates the login. */
  function addStaff(name, claims = {}) {
    const email = addAccount(name, claims);
    shop.run(["admin", "create", email, "--no-password"]);
    return email;
  }

  /** Opens a browser of its own at this address. */
  async function visit(url = `${publicUrl}/admin`, options = {}) {
    const { page, problems } = await browser.newPage(options);
    openPages.push(page);
    await page.goto(url);
    const follow = (name) => page.getByRole("link", { name, exact: true }).click();
    const press = (name) => page.getByRole("button", { name, exact: true }).click();
    /** Resolves to the email that is signed in, or else to the reason why nobody is. */
    const outcome = () => page.locator("form.account span, .alone [role=alert]").textContent();
    async function continueAs(account) {
      await page.getByLabel("Account").fill(account);
      await press("Continue");
      return outcome();
    }
    async function assertUsable() {
      assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);
    }
    return { page, problems, follow, press, outcome, continueAs, assertUsable };
  }

  async function signIn(account, url = undefined) {
    const visitor = await visit(url);
    await visitor.follow("Sign in");
    return { ...visitor, result: await visitor.continueAs(account) };
  }

  async function assertSignedOut(page) {
    await page.goto(`${publicUrl}/admin`);
    assert.equal(page.url(), `${publicUrl}/admin/login`);
  }

  async function latestAuditEntries(count) {
    const rows = await shop.sql(
      `SELECT concat_ws(' ', actor, action, detail ->> 'reason') AS line FROM audit_log
     ORDER BY id DESC LIMIT ${count}`,
    );
    return rows.map(({ line }) => line);
  }

  /** Signs in at the provider's page, and returns the address to which it would send the browser. */
  async function callbackOf(page, account) {
    await page.getByLabel("Account").waitFor();
    let url = new URL(`answer?account=${account}`, page.url());
    while (url.origin !== publicUrl) {
      const response = await page.request.get(url.href, { maxRedirects: 0 });
      url = new URL(response.headers().location, url);
    }
    return url;
  }

  return {
    shop,
    provider,
    publicUrl,
    addAccount,
    addStaff,
    visit,
    signIn,
    callbackOf,
    assertSignedOut,
    latestAuditEntries,
  };
}
