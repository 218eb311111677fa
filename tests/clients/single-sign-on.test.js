// Staff sign in through a real OpenID Connect provider, in a browser. The shop is at localhost and
// the provider at 127.0.0.1, so that the browser treats them as two sites.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import {
  eventually,
  launchBrowser,
  scrollsSideways,
  startShop,
  violations,
} from "./support/index.js";
import { freePort } from "./support/ports.js";
import { createProvider } from "./support/provider.js";

const port = await freePort();
const publicUrl = `http://localhost:${port}`;
const provider = await createProvider(publicUrl);
const [shop, browser] = await Promise.all([
  // The provider is still down. All tests sign in from one address, more often than its limit allows.
  startShop({
    ...provider.settings,
    RUSHCART_LISTEN: `127.0.0.1:${port}`,
    RUSHCART_RATE_LIMITS: "false",
  }),
  launchBrowser(),
]);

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

test("while the provider is down the page says so, and signing in works once it is back", async () => {
  const email = addStaff("patient");
  const { page, follow, outcome, continueAs } = await visit(`${publicUrl}/admin/cache`);
  await follow("Sign in");
  assert.equal(await outcome(), "The identity provider is not answering.");

  await provider.start();
  await follow("Sign in");
  assert.equal(await continueAs("patient"), email);
  assert.equal(page.url(), `${publicUrl}/admin/cache`);

  await provider.stop();
  await page.reload();
  assert.equal(await outcome(), email);
});

test("a provider that goes down just before the code is redeemed signs nobody in", async () => {
  await provider.start();
  addStaff("unlucky");
  const { page, follow, outcome } = await visit();
  await follow("Sign in");
  const callback = await callbackOf(page, "unlucky");

  await provider.stop();
  const response = await page.goto(callback.href);

  assert.equal(response.status(), 503);
  assert.equal(await outcome(), "The identity provider is not answering.");
  await assertSignedOut(page);
});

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

for (const width of [1280, 390]) {
  test(`at ${width} px, the first admin signs in, adds a colleague and unlinks them`, async () => {
    await provider.start();
    const email = addStaff(`owner-${width}`);
    const owner = await visit(`${publicUrl}/admin/staff?a=b%26c`, {
      viewport: { width, height: 800 },
    });
    await owner.assertUsable();
    await owner.follow("Sign in");
    assert.equal(await owner.continueAs(`owner-${width}`), email);
    assert.equal(owner.page.url(), `${publicUrl}/admin/staff?a=b%26c`);
    assert.deepEqual(await latestAuditEntries(2), [`${email} SIGNED_IN`, `${email} LOGIN_LINKED`]);

    const colleaguesEmail = addAccount(`colleague-${width}`);
    await owner.follow("New login");
    await owner.page.getByLabel("Email").fill(colleaguesEmail);
    assert.doesNotMatch(await owner.page.locator("body").innerText(), /password/i);
    await owner.press("Create login");
    const row = owner.page.locator("#logins li", { hasText: colleaguesEmail });
    await row.getByText("Will be linked at its next sign-in").waitFor();
    const colleague = await signIn(`colleague-${width}`);
    assert.equal(colleague.result, colleaguesEmail);
    assert.equal((await colleague.page.goto(`${publicUrl}/admin/staff/unlink`)).status(), 403);

    await row.getByRole("link", { name: "Unlink" }).click();
    await owner.press("Unlink login");
    await owner.page.getByText(`Unlinked ${colleaguesEmail}.`).waitFor();
    await owner.assertUsable();
    await assertSignedOut(colleague.page);
    assert.deepEqual(owner.problems, []);
  });
}

test("once linked, the subject counts and the email does not, until the login is unlinked", async () => {
  await provider.start();
  const email = addStaff("kim", { email: "Kim@Shop.example" });
  assert.equal((await signIn("kim")).result, email);

  addAccount("kim", { email: "married@shop.example", email_verified: false });
  addAccount("successor", { email });
  assert.equal((await signIn("kim")).result, email);
  assert.match((await signIn("successor")).result, /is linked to another account/);
  assert.deepEqual(await latestAuditEntries(1), [`${email} SIGN_IN_FAILED linkedToAnother`]);

  shop.run(["admin", "unlink", email]);
  assert.equal((await signIn("successor")).result, email);
  assert.match((await signIn("kim")).result, /has not verified/);
});

test("the same subject at another provider is somebody else, and the login can move there", async () => {
  await provider.start();
  const email = addStaff("mover");
  await shop.sql(
    `UPDATE admins SET issuer = 'https://old.example', subject = 'namesake' WHERE email = '${email}'`,
  );
  addAccount("namesake");

  assert.match((await signIn("namesake")).result, /has no login here/);
  assert.equal((await signIn("mover")).result, email);
});

for (const emailInIdToken of [true, false]) {
  const place = emailInIdToken ? "token" : "userinfo";
  test(`only a verified email gets a login, with the email in the ${place}`, async () => {
    await provider.start({ emailInIdToken });
    const name = `kate-${place}`;
    const email = addStaff(name);
    const unverified = {
      says: /has not verified/,
      logs: `${email} SIGN_IN_FAILED unverifiedEmail`,
    };
    const notStaff = { says: /has no login here/, logs: "unknown login SIGN_IN_FAILED notStaff" };
    const noEmail = { says: /gave no email/, logs: "unknown login SIGN_IN_FAILED noEmail" };

    for (const { claims, says, logs } of [
      { claims: { email_verified: false }, ...unverified },
      { claims: { email_verified: "false" }, ...unverified },
      { claims: { email_verified: undefined }, ...unverified },
      { claims: { email: "shopper@example.com" }, ...notStaff },
      // The lower case of the Kelvin sign is a k.
      { claims: { email: email.replace("k", "\u212a") }, ...notStaff },
      { claims: { email: undefined }, ...noEmail },
    ]) {
      addAccount(name, claims);
      const { page, result } = await signIn(name);
      assert.match(result, says);
      assert.deepEqual(await latestAuditEntries(1), [logs]);
      await assertSignedOut(page);
      await page.close();
    }
    // Amazon Cognito writes this claim as text.
    addAccount(name, { email_verified: "true" });
    assert.equal((await signIn(name)).result, email);
  });
}

test("Entra's word for a verified email is taken", async () => {
  await provider.start({ emailInIdToken: true });
  const email = addStaff("entra", { email_verified: undefined, xms_edov: false });
  assert.match((await signIn("entra")).result, /has not verified/);

  addAccount("entra", { email_verified: undefined, xms_edov: true });
  assert.equal((await signIn("entra")).result, email);
});

test("somebody who used the wrong account can choose another", async () => {
  await provider.start();
  addAccount("private");
  const email = addStaff("at-work");
  const { follow, result, continueAs, assertUsable } = await signIn("private");
  assert.match(result, /^private@shop.example has no login here/);
  await assertUsable();

  await follow("Use another account");

  assert.equal(await continueAs("at-work"), email);
});

test("an admin who removes their own login is warned, signed out and then refused", async () => {
  await provider.start();
  addStaff("stays");
  const email = addStaff("leaves");
  const { page, follow, press, outcome } = await signIn("leaves", `${publicUrl}/admin/staff`);

  const row = page.locator("#logins li", { hasText: email });
  await row.getByRole("link", { name: "Remove" }).click();
  await page.getByText("This is your own login.").waitFor();
  await press("Remove login");
  await page.locator(".alone").getByText(`Removed ${email}.`).waitFor();

  // The provider still knows them, and sends them straight back.
  await follow("Sign in");
  assert.match(await outcome(), /has no login here/);
});

test("an answer counts only with its state, in the browser that asked for it, and once", async () => {
  await provider.start();
  const email = addStaff("stateful");
  const { page, follow, outcome } = await visit();
  await follow("Sign in");
  const callback = await callbackOf(page, "stateful");
  const stale = /took too long, or was begun somewhere else/;

  const withWrongState = new URL(callback);
  withWrongState.searchParams.set("state", "wrong");
  await page.goto(withWrongState.href);
  assert.match(await outcome(), stale);
  await assertSignedOut(page);
  const otherBrowser = await visit(callback.href);
  assert.match(await otherBrowser.outcome(), stale);

  await page.goto(callback.href);
  assert.equal(await outcome(), email);
  await page.goto(callback.href);
  assert.match(await outcome(), stale);
});

test("an ID token with a wrong nonce, issuer, audience, expiry or signature is refused", async () => {
  const email = addStaff("tokens");
  const { privateKey: otherKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

  for (const { cause, ...editIdToken } of [
    { claims: { nonce: "wrong" }, cause: "nonce mismatch" },
    { claims: { nonce: undefined }, cause: "missing nonce" },
    { claims: { iss: "https://other.example" }, cause: "Invalid issuer" },
    { claims: { aud: "other" }, cause: "Invalid audiences" },
    { claims: { aud: ["dashboard", "other"], azp: "other" }, cause: "issued to another client" },
    { claims: { exp: 1 }, cause: "Expired" },
    { key: otherKey, cause: "Signature verification failed" },
  ]) {
    await provider.start({ editIdToken });
    const { page, result } = await signIn("tokens");
    assert.match(result, /answer is not valid/, cause);
    await eventually(cause, () => shop.log().includes(cause));
    assert.deepEqual(await latestAuditEntries(1), ["unknown login SIGN_IN_FAILED invalidAnswer"]);
    await assertSignedOut(page);
    await page.close();
  }

  // Zitadel lists its project beside the client.
  const claims = { aud: ["dashboard", "project"], azp: "dashboard" };
  await provider.start({ editIdToken: { claims } });
  assert.equal((await signIn("tokens")).result, email);
});

test("the provider's own refusal is shown as text", async () => {
  await provider.start();
  const { follow, press, outcome } = await visit();
  await follow("Sign in");
  await press("Cancel");

  assert.match(await outcome(), /did not sign you in. It says: Cancelled <b>by you<\/b>$/);
});

test("a sign-in may begin at another instance or host name, and leads only to the dashboard", async () => {
  await provider.start();
  const email = addStaff("traveller");
  const other = await shop.startInstance();

  const byAnotherName = await signIn("traveller", `${other.url}/admin/queues`);
  assert.equal(byAnotherName.result, email);
  assert.equal(byAnotherName.page.url(), `${publicUrl}/admin/queues`);

  // Cookies do not tell ports apart, so this is one shop behind a load balancer.
  const begin = `${other.url.replace("127.0.0.1", "localhost")}/admin/login/oidc`;
  for (const next of ["//elsewhere.test", "http://elsewhere.test", `/admin?${"x".repeat(5000)}`]) {
    const { page, continueAs } = await visit(`${begin}?${new URLSearchParams({ next })}`);
    assert.equal(await continueAs("traveller"), email);
    assert.equal(page.url(), `${publicUrl}/admin`);
  }
});

test("no page takes or sets a password, and a session lasts twelve hours", async () => {
  await provider.start();
  const email = addStaff("passwordless");
  const { page } = await signIn("passwordless");

  for (const path of ["own-password", "password?email=stays@shop.example"]) {
    assert.equal((await page.goto(`${publicUrl}/admin/staff/${path}`)).status(), 403);
    assert.match(await page.locator("h1").textContent(), /not by password/);
  }
  const sessions = await shop.sql(
    `SELECT round(extract(epoch FROM expires_at - now()) / 3600)::int AS hours
     FROM admin_sessions WHERE email = '${email}'`,
  );
  assert.deepEqual(sessions, [{ hours: 12 }]);
});

test("one address can make an instance call the provider only so often", async () => {
  await provider.start();
  const limited = await shop.startInstance({ RUSHCART_RATE_LIMITS: "true" });
  const begin = () => fetch(`${limited.url}/admin/login/oidc`, { redirect: "manual" });

  const responses = await Promise.all(Array.from({ length: 61 }, begin));

  const statuses = responses.map(({ status }) => status).sort();
  assert.deepEqual(statuses, [...Array(60).fill(303), 429]);
});

test("`rushcart check` names the redirect URI, a wrong secret and a misspelt issuer", async () => {
  await provider.start();
  function assertReport(flags, expected) {
    const report = shop.runInBackground(["check", ...flags]);
    return report.waitFor(expected).finally(report.stop);
  }
  const issuer = provider.settings.RUSHCART_OIDC_ISSUER;

  await assertReport([], /ok +Staff sign in through .* URI \S+\/admin\/login\/oidc\/callback/);
  await assertReport(["--oidc-client-secret", "wrong"], /FIX .* RUSHCART_OIDC_CLIENT_SECRET/);
  await assertReport(["--oidc-issuer", `${issuer}/`], /FIX .* unexpected issuer/);
});
