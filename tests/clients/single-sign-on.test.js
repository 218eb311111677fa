// The trip to the identity provider and back: outages, answers that must not count, and the check.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import { eventually } from "./support/index.js";
import { startShopWithProvider } from "./support/sign-on.js";

const {
  shop,
  provider,
  publicUrl,
  addStaff,
  visit,
  signIn,
  callbackOf,
  assertSignedOut,
  latestAuditEntries,
} = await startShopWithProvider();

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
