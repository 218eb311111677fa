// A draw as a visitor of the demo shop meets it: its steps, its result, and the check of both.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import {
  DUE_NOW,
  eventually,
  launchBrowser,
  openShop,
  press,
  scrollsSideways,
  signIn,
  startBeacon,
  startDemoShop,
  violations,
} from "./support/index.js";

const PHONE = { colorScheme: "dark", viewport: { width: 320, height: 700 } };
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** A relay of the test beacon that has no rounds while it is held, so a test can look at the wait. */
async function startRelay() {
  const beacon = new URL(await startBeacon());
  const relay = { isHeld: false, url: "" };
  const server = createServer(async ({ url = "" }, response) => {
    if (relay.isHeld && !url.endsWith("/info")) return response.writeHead(404).end();
    const answer = await fetch(new URL(url, beacon)).catch(() => Response.error());
    response.writeHead(answer.status || 502).end(await answer.text());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  after(() => server.close());
  relay.url = Object.assign(new URL(beacon), { port: server.address().port }).href;
  return relay;
}

const [relay, browser] = await Promise.all([startRelay(), launchBrowser()]);
const shop = await startDemoShop({ RUSHCART_BEACON_URL: relay.url });

/** Opens the shop at one draw. Without `button`, the customer's account exists already. */
async function visit(id, email, { button, ...options } = {}) {
  const { page, problems } = await openShop(browser, shop, { reducedMotion: "reduce", ...options });
  // The page notes when it saw a seal by its own clock. One that is behind is always in time.
  await page.clock.setSystemTime(Date.now() - 600_000);
  await page.goto(`${shop.url}/shop?draw=${id}`);
  if (email) await signIn(page, email, button);
  return { page, problems, draw: page.locator("#draws article") };
}

/** Creates a draw of mugs that takes entries for an hour, and returns its id. */
async function createDraw(name, startsAt = new Date(Date.now() + 3_600_000)) {
  const endsAt = new Date(startsAt.getTime() + 3_600_000);
  const terms = { name, sku: "MUG", price: "1", quantity: 1, startsAt, endsAt };
  const { seckill } = await shop.admin(
    `mutation($input: SeckillInput!) {
      seckillCreate(input: $input) { seckill { id } userErrors { message } } }`,
    { input: { ...terms, entriesOpenAt: new Date(Date.now() - 60_000) } },
  );
  return seckill.id;
}

const bringForward = (id) => shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${id}'`);
const act = (caller, mutation, id) =>
  caller(`mutation($id: ID!) { ${mutation}(id: $id) { userErrors { message } } }`, { id });
const checks = (draw) => draw.locator(".checks b").allTextContents();
const stepNow = (draw, text) => draw.locator("[aria-current=step]", { hasText: text }).waitFor();

async function verify(draw, verdict = "This draw checks out.") {
  await press(draw, "Verify this draw");
  await draw.getByText(verdict).waitFor();
  return checks(draw);
}

async function assertUsable(page) {
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);
}

test("a visitor enters, sees the seal and the wait for the round, and verifies the result", async (t) => {
  const [{ id }] = await shop.sql("SELECT id FROM seckills WHERE name = 'Varsity jacket'");
  const options = { button: "Create account", ...PHONE };
  const { page, problems, draw } = await visit(id, "entrant@shop.example", options);
  await draw.getByText("a winner has 100 seconds to pay").waitFor();
  await draw.getByRole("radio", { name: "M 5 to win" }).check();
  await press(draw, "Enter the draw");
  await draw.getByText("You are in the draw.").waitFor();
  await stepNow(draw, "Entries close in");
  await assertUsable(page);

  relay.isHeld = true;
  await bringForward(id);
  await stepNow(draw, "The draw waits for it, and takes no other.");
  const listUrl = await draw.getByRole("link", { name: "See the list" }).getAttribute("href");
  const list = await (await fetch(`${shop.url}${listUrl}`)).text();
  await draw.getByText(sha256(list)).waitFor();
  await assertUsable(page);
  // A busy machine may have taken more than the one second that this draw had for its seal.
  await shop.sql(`UPDATE seckills SET sealed_late = false, sealed_at = starts_at,
    version = version + 1, updated_at = now() WHERE id = '${id}'`);
  relay.isHeld = false;

  const found = await verify(draw);
  const [{ entry_id: ownId }] = await shop.sql(`SELECT entry_id FROM seckill_entries
    JOIN customers ON id = customer_id WHERE email = 'entrant@shop.example'`);
  const { draw: made } = await shop.admin(
    `{ seckill(id: "${id}") { draw { seed beacon { randomness } } } }`,
  );
  const rank = (line) => sha256(`${made.seed}:${made.beacon.randomness}:${line.split(" ")[1]}`);
  const ranked = list.match(/^entry .+/gm).sort((one, other) => (rank(one) < rank(other) ? -1 : 1));
  const place = ranked.findIndex((line) => line.includes(ownId)) + 1;
  const isWinner = ranked.slice(0, place).filter((line) => line.endsWith("JACKET-M")).length <= 5;
  assert.deepEqual(found, [
    "The list is the sealed one",
    "The random number is genuine, but from a test beacon",
    "The winners are right",
    isWinner ? "Your entry won" : "Your entry was counted, and did not win",
  ]);
  assert.equal(
    await draw.locator(".lane .own").textContent(),
    `${isWinner ? "★" : ""}${place} You`,
  );
  await draw.getByText(isWinner ? "You got one!" : "on the waitlist.").waitFor();
  await assertUsable(page);
  assert.deepEqual(problems, []);

  await t.test("the next draw is announced without taking the result off the screen", async () => {
    await page.getByRole("button", { name: /^Draw at/, pressed: false }).waitFor();
    assert.ok(await draw.getByText("This draw checks out.").isVisible());
  });

  const shorterList = list.replace(`${ranked.at(-1)}\n`, "");
  const cheats = {
    // The commitment and the hash are swapped to match, so only a browser that saw them can tell.
    "The seed was swapped": {
      api: (shown) => shown.seed && Object.assign(shown, { seed: "0", commitment: sha256("0") }),
    },
    "The list is wrong": {
      api: (shown) =>
        shown.listHash &&
        Object.assign(shown, { listHash: sha256(shorterList), entryCount: ranked.length - 1 }),
      files: { [`${id}.txt`]: shorterList },
    },
    "The random number is wrong": {
      api: ({ beacon }) =>
        Object.assign(beacon ?? {}, { signature: beacon?.signature?.toUpperCase() }),
    },
    "The winners are wrong, on the page": { api: ({ entries }) => entries?.nodes.reverse() },
    "The winners are wrong, in their file": { files: { "winners.txt": "" } },
  };
  for (const [name, { api = () => {}, files = {} }] of Object.entries(cheats)) {
    await t.test(`a shop that cheats is found out: ${name}`, async () => {
      await page.route("**/graphql", async (route) => {
        const json = JSON.parse(await (await route.fetch()).text(), (_, value) => {
          if (value?.draw) api(value.draw);
          return value;
        });
        await route.fulfill({ json });
      });
      for (const [file, body] of Object.entries(files)) {
        await page.route(`**/${file}`, (route) => route.fulfill({ body }));
      }
      await page.reload();
      assert.deepEqual(await verify(draw, "This draw does not check out."), [name.split(",")[0]]);
      await page.unrouteAll({ behavior: "ignoreErrors" });
    });
  }

  await t.test("an entry that this browser saw must be in the list, as it was made", async () => {
    const findings = { sku: "Your entry was changed", entryId: "Your entry is missing" };
    for (const [field, finding] of Object.entries(findings)) {
      await page.evaluate((field) => {
        const receipts = JSON.parse(localStorage["rushcart-receipts"]);
        receipts[0][1][field] = "another";
        localStorage["rushcart-receipts"] = JSON.stringify(receipts);
      }, field);
      await page.reload();
      assert.ok((await verify(draw, "This draw does not check out.")).includes(finding));
    }
  });
});

test("after entering again on another device, the verdict goes by the entry that stands", async () => {
  const id = await createDraw("Two devices");
  const laptop = await shop.customer("two-devices@shop.example");
  await act(laptop, "seckillEnter", id);
  const { page, draw } = await visit(id, "two-devices@shop.example");
  await draw.getByText("You are in the draw.").waitFor();
  await page.goto("about:blank");

  await act(laptop, "seckillWithdraw", id);
  await act(laptop, "seckillEnter", id);
  await bringForward(id);
  await eventually("the order", async () => (await laptop("{ orders { nodes { id } } }")).nodes[0]);
  await page.goto(`${shop.url}/shop?draw=${id}`);
  await draw.getByText("You got one!").waitFor();

  const found = await verify(draw);
  assert.deepEqual(found.slice(-2), ["Your entry won", "An earlier entry of yours was withdrawn"]);
});

test("a waiter whose turn came is not told that they did not win", async () => {
  const id = await createDraw("Second chance");
  const emails = ["one@shop.example", "other@shop.example"];
  const customers = await Promise.all(emails.map(shop.customer));
  for (const customer of customers) await act(customer, "seckillEnter", id);
  await bringForward(id);
  const [won] = await eventually("the winner's order", async () => {
    const orders = await shop.sql(`SELECT orders.id, customers.email FROM orders
      JOIN customers ON customers.id = customer_id WHERE seckill_id = '${id}'`);
    return orders.length > 0 && orders;
  });
  const { page, draw } = await visit(
    id,
    emails.find((email) => email !== won.email),
  );
  await draw.getByText("You are number 1 on the waitlist.").waitFor();

  await act(shop.admin, "orderCancel", won.id);
  await draw.getByRole("button", { name: /^Pay within/ }).click();

  await draw.getByText("You got one, and it is paid for.").waitFor();
  assert.equal((await verify(draw)).at(-1), "Your entry got its turn on the waitlist");
  await page.close();
});

test("a draw that was ended after its seal is still made, found again, and verified", async () => {
  const id = await createDraw("Called off");
  await act(await shop.customer("returning@shop.example"), "seckillEnter", id);
  relay.isHeld = true;
  await bringForward(id);
  const read = `{ seckill(id: "${id}") { draw { listHash drawnAt } } }`;
  await eventually("the seal", async () => (await shop.admin(read)).draw.listHash);
  await act(shop.admin, "seckillEnd", id);
  relay.isHeld = false;
  await eventually("the draw", async () => (await shop.admin(read)).draw.drawnAt);

  const { page } = await openShop(browser, shop, { email: "returning@shop.example" });
  const draw = page.locator("#draws article");
  await page.getByText("Your past draws and sales").click();
  await page.locator("#past-sales").getByRole("link", { name: "Called off" }).click();
  await draw.getByRole("heading", { name: "Called off" }).waitFor();
  await draw.getByText("The result stands, but its orders have stopped.").waitFor();
  assert.ok((await verify(draw)).includes("Your entry won"));

  const link = await draw.getByRole("link", { name: "Link to this draw" }).getAttribute("href");
  const { page: stranger } = await browser.newPage();
  await stranger.goto(`${shop.url}${link}`);
  assert.ok((await verify(stranger.locator("#draws article"))).includes("You had no entry"));
});

test("draws in the same minute have tabs of their own, which a thumb can hit", async () => {
  const startsAt = new Date(Date.now() + 7_200_000);
  const [id] = await Promise.all(
    ["Twin", "Twin", "Other"].map((name) => createDraw(name, startsAt)),
  );
  const { page } = await visit(id, null, PHONE);
  const tabs = page.locator("#draws .tabs button");

  for (const hasText of [/: Twin \(1\)$/, /: Twin \(2\)$/, /: Other$/]) {
    assert.ok((await tabs.filter({ hasText }).boundingBox()).height >= 30);
  }
});
