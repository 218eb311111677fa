// The shop's WebSocket protocol, spoken by the graphql-ws client library.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { createClient } from "graphql-ws";
import WebSocket from "ws";
import { eventually, PASSWORD, startShop } from "./support/index.js";

const shop = await startShop();
await shop.createProduct("MUG", "9.50", 10);

/** Makes a client whose credentials are read again each time that it connects. */
function connect(credentials) {
  const client = createClient({
    url: shop.socketUrl,
    webSocketImpl: WebSocket,
    connectionParams: () => credentials,
    retryWait: async () => {},
  });
  after(() => client.dispose());
  async function* watch(query, variables) {
    for await (const { data, errors } of client.iterate({ query, variables })) {
      assert.equal(errors, undefined);
      yield Object.values(data)[0];
    }
  }
  const call = async (query, variables) => (await all(watch(query, variables)))[0];
  return { client, watch, call };
}

async function all(events) {
  const seen = [];
  for await (const event of events) seen.push(event);
  return seen;
}

async function until(events, wanted) {
  for await (const event of events) if (wanted(event)) return event;
  assert.fail("the subscription ended first");
}

const signUp = (email) => `mutation {
  signUp(email: "${email}", password: "${PASSWORD}") { accessToken } }`;

test("the whole journey runs over the socket alone", async () => {
  const { cart } = await connect({}).call("mutation { cartCreate { cart { guestToken } } }");
  const guest = connect({ guestToken: cart.guestToken });
  const guestCarts = guest.watch("subscription { cartUpdated { totalQuantity } }");
  assert.deepEqual((await guestCarts.next()).value, { totalQuantity: 0 });
  await guest.call(
    `mutation { cartLinesAdd(lines: [{ sku: "MUG", quantity: 2 }]) { __typename } }`,
  );
  await until(guestCarts, (cart) => cart.totalQuantity === 2);

  const { accessToken } = await guest.call(signUp("socket@example.com"));
  const customer = connect({ authorization: `Bearer ${accessToken}` });
  const carts = customer.watch("subscription { cartUpdated { totalQuantity } }");
  await until(carts, (cart) => cart.totalQuantity === 2);

  const { order } = await customer.call(
    `mutation { checkout(input: { idempotencyKey: "first" }) { order { id } } }`,
  );
  const ticks = customer.watch(
    "subscription($id: ID!) { orderCountdown(id: $id) { status remainingSeconds } }",
    order,
  );
  assert.equal((await ticks.next()).value.status, "PENDING_PAYMENT");
  await customer.call("mutation($id: ID!) { orderPaySandbox(id: $id) { __typename } }", order);
  assert.equal((await all(ticks)).at(-1).status, "PAID");

  const sale = { id: await shop.createSeckill("MUG", 1) };
  const stocks = guest.watch("subscription($id: ID!) { seckillStock(id: $id) { state } }", sale);
  assert.equal((await stocks.next()).value.state, "LIVE");
  const { ticket } = await customer.call(
    "mutation($id: ID!) { seckillBuy(id: $id) { ticket { id } } }",
    sale,
  );
  const states = customer.watch(
    "subscription($id: ID!) { seckillTicket(id: $id) { status } }",
    ticket,
  );
  assert.equal((await all(states)).at(-1).status, "CONFIRMED");
  await until(stocks, (stock) => stock.state === "SOLD_OUT");
});

test("a client whose session ends connects again with its new credentials", async () => {
  const session = async (email) => `Bearer ${(await connect({}).call(signUp(email))).accessToken}`;
  const credentials = { authorization: await session("before@example.com") };
  const { authorization } = credentials;
  const watcher = connect(credentials);
  const cartIds = new Set();
  const stop = watcher.client.subscribe(
    { query: "subscription { cartUpdated { id } }" },
    { next: ({ data }) => cartIds.add(data.cartUpdated.id), error: assert.fail, complete() {} },
  );
  await eventually("the first customer's cart", () => cartIds.size === 1);

  credentials.authorization = await session("after@example.com");
  await fetch(shop.graphqlUrl, {
    method: "POST",
    headers: { authorization, "content-type": "application/json" },
    body: JSON.stringify({ query: "mutation { signOut { __typename } }" }),
  });
  await eventually("the second customer's cart", () => cartIds.size === 2);
  stop();
});
