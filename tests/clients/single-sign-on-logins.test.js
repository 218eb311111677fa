// Who gets which login through the identity provider, and how staff manage those logins.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startShopWithProvider } from "./support/sign-on.js";

const {
  shop,
  provider,
  publicUrl,
  addAccount,
  addStaff,
  visit,
  signIn,
  assertSignedOut,
  latestAuditEntries,
} = await startShopWithProvider();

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
