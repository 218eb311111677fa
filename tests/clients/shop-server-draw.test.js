// examples/shop-server charges a draw's winners, with the cards that they saved on entering.

import assert from "node:assert/strict";
import { test } from "node:test";
import { arrive, startAll } from "./support/example.js";
import { DUE_NOW, eventually } from "./support/index.js";

const servers = await startAll({});
const { shop, stripe } = servers;
await shop.createProduct("SHOE", "150", 100);

const inHours = (hours) => new Date(Date.now() + hours * 3_600_000);
const addressIn = (countryCode) => ({ name: "Ann", lines: ["1 High St"], city: "C", countryCode });

async function createDraw(quantity) {
  const times = { entriesOpenAt: inHours(-1), startsAt: inHours(1), endsAt: inHours(2) };
  const { seckill } = await shop.admin(
    "mutation($input: SeckillInput!) { seckillCreate(input: $input) { seckill { id } userErrors { message } } }",
    { input: { sku: "SHOE", price: "100", quantity, ...times } },
  );
  return seckill.id;
}

const draw = (sale) => shop.sql(`UPDATE seckills SET ${DUE_NOW} WHERE id = '${sale}'`);

/** A new shopper, who can save a card for a sale and enter it. */
async function shopper() {
  const { post, rushcart } = await arrive(servers);
  let ticketId;
  return {
    post,
    async saveCard(sale, outcomes = []) {
      const { card, back } = stripe.saveCard((await post(`/save-card?sale=${sale}`)).url, outcomes);
      return { card, session: back.searchParams.get("card") };
    },
    async enter(id, session, address = addressIn("DE")) {
      const { ticket } = await rushcart(
        `mutation($id: ID!, $address: AddressInput, $attributes: [AttributeInput!]) {
          seckillEnter(id: $id, shippingAddress: $address, attributes: $attributes) {
            ticket { id } userErrors { message } } }`,
        { id, address, attributes: session ? [{ key: "card", value: session }] : [] },
      );
      ticketId = ticket.id;
    },
    ticket: () =>
      rushcart(
        "query($id: ID!) { seckillTicket(id: $id) { entryId status order { id status } } }",
        {
          id: ticketId,
        },
      ),
  };
}

/** Waits until the shopper's order has left PENDING_PAYMENT, and returns its status. */
const outcomeOf = (entrant) =>
  eventually("the order to end", async () => {
    const status = (await entrant.ticket()).order?.status;
    return status !== "PENDING_PAYMENT" && status;
  });

test("each decline passes the unit to the next in rank, until the last unit is paid", async () => {
  const sale = await createDraw(3);
  // The ranks are not known yet, so the cards share one list of outcomes for the charges to come.
  const declines = ["card_declined", "authentication_required", "expired_card", "card_declined"];
  const entrants = [];
  for (let count = 0; count < 9; count++) {
    const entrant = await shopper();
    const { card, session } = await entrant.saveCard(sale, declines);
    await entrant.enter(sale, session, addressIn("AU"));
    entrants.push({ ...entrant, card });
  }

  await draw(sale);

  const read = (fields) => shop.admin(`{ seckill(id: "${sale}") { ${fields} } }`);
  await eventually("the last unit", async () => (await read("stock { sold }")).stock.sold === 3);
  const ranked = (await read("draw { entries { nodes { entryId } } }")).draw.entries.nodes;
  const results = [];
  for (const { ticket, card } of entrants) {
    const { entryId, status, order } = await ticket();
    const place = ranked.findIndex((entry) => entry.entryId === entryId);
    results[place] = [order?.status ?? status, ...stripe.chargesOf(card)].join(" ");
  }
  const served = [...Array(4).fill("CANCELLED"), ...Array(3).fill("PAID 11490 usd")];
  assert.deepEqual(results.slice(0, 7).sort(), served);
  assert.deepEqual(results.slice(7), ["WAITLISTED", "WAITLISTED"]);
});

test("a card is charged only for whoever saved it, and only in the sale that it was saved for", async () => {
  const [sale, otherSale] = [await createDraw(10), await createDraw(1)];
  const owner = await shopper();
  const owners = await owner.saveCard(sale);
  const unfinished = async ({ post }) =>
    (await post(`/save-card?sale=${sale}`)).url.split("/").pop();
  const entrants = [];
  for (const session of [() => owners.session, () => "cs_unknown", () => "..", unfinished]) {
    const entrant = await shopper();
    await entrant.enter(sale, await session(entrant));
    entrants.push(entrant);
  }
  await owner.enter(otherSale, owners.session);

  await draw(sale);
  await draw(otherSale);

  for (const entrant of [...entrants, owner]) assert.equal(await outcomeOf(entrant), "CANCELLED");
  assert.deepEqual(stripe.chargesOf(owners.card), []);
  assert.match((await owner.post("/save-card")).error, /Name the sale/);
});

test("a fault at Stripe costs no winner their order, and charges nobody twice", async () => {
  const sale = await createDraw(2);
  const entrants = [];
  for (const fault of ["outage", "lost answer"]) {
    const entrant = await shopper();
    const { card, session } = await entrant.saveCard(sale, [fault]);
    await entrant.enter(sale, session);
    entrants.push({ ...entrant, card });
  }

  await draw(sale);

  for (const entrant of entrants) assert.equal(await outcomeOf(entrant), "PAID");
  const isIdle = async () => (await shop.sql("SELECT FROM webhook_deliveries")).length === 0;
  await eventually("every event to be accepted", isIdle);
  for (const { card } of entrants) assert.deepEqual(stripe.chargesOf(card), ["10000 usd"]);
});

test("a winner whose card is removed, before or during the charge, loses their order", async () => {
  const sale = await createDraw(2);
  const [early, late] = [await shopper(), await shopper()];
  const removed = await early.saveCard(sale);
  await early.enter(sale, removed.session);
  stripe.detachCard(removed.card);
  await late.enter(sale, (await late.saveCard(sale, ["detached"])).session);

  await draw(sale);

  assert.deepEqual([await outcomeOf(early), await outcomeOf(late)], ["CANCELLED", "CANCELLED"]);
});

test("a winner with no address loses their order, and one with no card pays on a page", async () => {
  const sale = await createDraw(2);
  const [addressless, cardless] = [await shopper(), await shopper()];
  const { card, session } = await addressless.saveCard(sale);
  await addressless.enter(sale, session, null);
  await cardless.enter(sale, null);

  await draw(sale);

  assert.deepEqual([await outcomeOf(addressless), stripe.chargesOf(card)], ["CANCELLED", []]);
  const { id } = (await cardless.ticket()).order;
  await cardless.post(`/pay?order=${id}`);
  await stripe.pay(stripe.sessionsOf(id)[0])();
  assert.equal(await outcomeOf(cardless), "PAID");
});
