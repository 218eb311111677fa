// Sales of several items and draws, as a visitor of the demo shop meets them.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DUE_NOW,
  eventually,
  launchBrowser,
  openShop,
  press,
  scrollsSideways,
  signIn,
  startDemoShop,
  violations,
} from "./support/index.js";

const [shop, browser] = await Promise.all([startDemoShop(), launchBrowser()]);
const PHONE = { colorScheme: "dark", viewport: { width: 320, height: 700 } };

async function shopper(name, options) {
  const { page, problems } = await openShop(browser, shop, { reducedMotion: "reduce", ...options });
  await signIn(page, `${name}@shop.example`, "Create account");
  const sneaker = page.locator("#sales article", { hasText: "Court sneaker" });
  return { page, problems, sneaker, draw: page.locator("#draws article:visible") };
}

const size = (card, name) => card.getByRole("radio", { name });
const checks = (draw) => draw.locator(".checks b").allTextContents();

test("each size shows its own stock and waitlist, live, and a lost order is not called a win", async () => {
  const [winner, waiter] = await Promise.all([shopper("winner", PHONE), shopper("waiter")]);

  await size(waiter.sneaker, "42 2 waiting").check();
  await press(waiter.sneaker, "Join the waitlist");
  await waiter.sneaker.getByText("You are number 3 on the waitlist.").waitFor();
  await size(winner.sneaker, "42 3 waiting").waitFor();
  await press(waiter.sneaker, "Leave the waitlist");
  await waiter.sneaker.getByText("You gave up your place.").waitFor();

  await size(winner.sneaker, "41 3 left").check();
  await winner.sneaker.getByRole("button", { name: "Buy now" }).dblclick();
  await winner.sneaker.getByRole("button", { name: /Pay within \d\d:\d\d/ }).waitFor();
  await size(waiter.sneaker, "41 2 left").waitFor();
  await winner.page.locator("#orders").getByText("1 × Court sneaker, 41").waitFor();
  assert.deepEqual(
    [await violations(winner.page), await scrollsSideways(winner.page)],
    [[], false],
  );

  await press(winner.page.locator("#orders"), "Cancel");
  await winner.sneaker.getByText("its unit is gone").waitFor();
  assert.deepEqual([...winner.problems, ...waiter.problems], []);
});

test("a visitor enters the draw, withdraws, enters again, is drawn, and verifies it", async (t) => {
  const { page, problems, draw } = await shopper("entrant", PHONE);
  await size(draw, "S 4 to win").check();
  await press(draw, "Enter the draw");
  await press(draw, "Withdraw");
  await size(draw, "M 5 to win").check();
  await press(draw, "Enter the draw");
  await draw.getByText("You are in the draw.").waitFor();
  await page.reload();
  await draw.getByText("You are in the draw.").waitFor();
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);

  const [{ id }] = await shop.sql(`UPDATE seckills SET ${DUE_NOW}
    WHERE entries_open_at IS NOT NULL AND drawn_at IS NULL RETURNING id`);
  await press(draw, "Verify this draw");
  await draw.getByText("This draw checks out.").waitFor();

  const [{ place, is_winner }] =
    await shop.sql(`SELECT place, place_for_item <= 5 AS is_winner FROM (
      SELECT customer_id, rank() OVER (ORDER BY rank) AS place,
             rank() OVER (PARTITION BY item ORDER BY rank) AS place_for_item
      FROM seckill_entries WHERE seckill_id = '${id}'
    ) AS ranked JOIN customers ON id = customer_id WHERE email = 'entrant@shop.example'`);
  assert.deepEqual(await checks(draw), [
    "The seed is the sealed one",
    "The order is right",
    "The winners are right",
    is_winner ? "Your entry won" : "Your entry was counted, and did not win",
  ]);
  await draw.getByText(`It came ${place} of`).waitFor();
  assert.equal(
    await draw.locator(".lane .own").textContent(),
    `${is_winner ? "★" : ""}${place} You`,
  );
  await draw.getByText(is_winner ? "You got one!" : "on the waitlist.").waitFor();
  assert.deepEqual([await violations(page), await scrollsSideways(page)], [[], false]);
  assert.deepEqual(problems, []);

  await t.test("the next draw is announced without taking the result off the screen", async () => {
    await page.getByRole("button", { name: /^Draw at/, pressed: false }).waitFor();
    assert.ok(await draw.getByText("This draw checks out.").isVisible());
  });

  const cheats = {
    "The seed was swapped": (published) => {
      // The commitment is swapped to match, so only a browser that saw the first one can tell.
      const seed = "0".repeat(64);
      const commitment = "60e05bd1b195af2f94112fa7197a5c88289058840ce7c6df9693756bc6250f55";
      if (published.seed) Object.assign(published, { seed, commitment });
    },
    "The order is wrong": ({ entries }) => entries?.nodes.reverse(),
    "The winners are wrong": ({ entries }) => {
      if (entries) entries.nodes[0].won = false;
    },
    "The list is wrong, by an item": ({ entries }) => {
      if (entries) entries.nodes.at(-1).sku = "NO-SUCH-SIZE";
    },
    "The list is wrong, by a quantity": ({ entries }) => {
      if (entries) entries.nodes.at(-1).quantity = -1;
    },
    "Your entry was changed": ({ entries }) => {
      if (entries) entries.nodes[place - 1].sku = "JACKET-S";
    },
    "Your entry is missing, and so is your ticket": ({ entries }, sale) => {
      entries?.nodes.splice(place - 1, 1);
      sale.myTicket = null;
    },
  };
  for (const [name, cheat] of Object.entries(cheats)) {
    const [finding] = name.split(",");
    await t.test(`a shop that cheats is found out: ${name}`, async () => {
      await page.route("**/graphql", async (route) => {
        const json = JSON.parse(await (await route.fetch()).text(), (_, value) => {
          if (value?.draw) cheat(value.draw, value);
          return value;
        });
        await route.fulfill({ json });
      });
      await page.reload();
      await press(draw, "Verify this draw");
      await draw.getByText("This draw does not check out.").waitFor();
      assert.ok((await checks(draw)).includes(finding));
      await page.unrouteAll({ behavior: "ignoreErrors" });
    });
  }
});

test("the demo keeps a contested draw coming, also when its stock is gone", async () => {
  const { admin } = shop;
  const coming = async () => {
    const { nodes } = await admin(
      "{ seckills(states: [SCHEDULED]) { nodes { id draw { entryCount } stock { total } } } }",
    );
    return nodes.find(({ draw, stock }) => draw?.entryCount > stock.total);
  };
  const { id } = await eventually("a contested draw", coming);
  const { available } = await admin('{ stockLevel(sku: "JACKET-M") { available } }');
  await admin(
    'mutation($delta: Int!) { stockAdjust(sku: "JACKET-M", delta: $delta) { userErrors { message } } }',
    { delta: -available },
  );

  await shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${id}'`);

  await eventually("the next draw", async () => ((await coming())?.id ?? id) !== id);
});
