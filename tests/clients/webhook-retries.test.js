// A receiver that checks signatures with the Standard Webhooks library, and is busy for a while. It
// asks for a pause with `Retry-After`, and gets every event afterwards with nobody's help.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Webhook } from "standardwebhooks";
import { eventually, orderElsewhere, startShop } from "./support/index.js";

/** This is longer than the first retry would wait by itself. */
const PAUSE_SECONDS = 4;

const secret = `whsec_${randomBytes(32).toString("base64")}`;
/** Each request whose signature holds. */
const attempts = [];
/** How the receiver will turn the next request down. */
const refusals = [];

const receiver = createServer(async (request, response) => {
  const body = await text(request);
  const event = new Webhook(secret).verify(body, Object(request.headers));
  const refusal = refusals.shift();
  // A date has whole seconds, so the pause ends on one.
  const busyUntilMs = (Math.floor(Date.now() / 1000) + PAUSE_SECONDS) * 1000;
  attempts.push({ event, body, headers: request.headers, busyUntilMs, isAccepted: !refusal });
  if (refusal) response.writeHead(refusal.status, { "retry-after": refusal.header(busyUntilMs) });
  response.end();
}).listen(0, "127.0.0.1");
await once(receiver, "listening");
after(() => receiver.close().closeAllConnections());

const shop = await startShop({
  RUSHCART_EVENT_WEBHOOK_SECRET: secret,
  RUSHCART_EVENT_WEBHOOK_URL: `http://127.0.0.1:${Object(receiver.address()).port}`,
});
await shop.createProduct("MUG", "9.50", 100);
const customer = await shop.customer("shopper@example.com");

const countOf = async (rows) => (await shop.sql(`SELECT FROM ${rows}`)).length;

for (const { form, ...refusal } of [
  { form: "seconds", status: 429, header: () => `${PAUSE_SECONDS}` },
  { form: "a date", status: 503, header: (untilMs) => new Date(untilMs).toUTCString() },
]) {
  test(`after a ${refusal.status} with ${form}, events wait and then arrive freshly signed`, async () => {
    attempts.length = 0;
    refusals.push(refusal);
    const order = await orderElsewhere(customer, "MUG");
    const hasRefusalCounted = async () =>
      attempts.length > 1 || (await countOf("webhook_deliveries WHERE attempts > 0")) > 0;
    await eventually("the refusal", hasRefusalCounted);

    await customer("mutation($id: ID!) { orderPaySandbox(id: $id) { order { id } } }", order);

    await eventually("both events", async () => (await countOf("webhook_deliveries")) === 0);
    const [refused, ...later] = attempts;
    const outcomes = later.map(({ event, isAccepted }) => `${event.type} ${isAccepted}`);
    assert.deepEqual(outcomes.sort(), ["order.created true", "order.paid true"]);
    for (const { event, headers } of later) {
      const signedAtMs = 1000 * Number(headers["webhook-timestamp"]);
      assert.ok(signedAtMs >= refused.busyUntilMs, `${event.type} was sent during the pause`);
    }
    const repeat = later.find(({ event }) => event.type === "order.created");
    assert.equal(repeat.headers["webhook-id"], refused.headers["webhook-id"]);
    assert.equal(repeat.body, refused.body);
  });
}
