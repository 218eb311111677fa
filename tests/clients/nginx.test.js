// deploy/nginx.conf, in front of two instances that have their default settings for proxies.

import assert from "node:assert/strict";
import { json, text } from "node:stream/consumers";
import { test } from "node:test";
import { createGunzip } from "node:zlib";
import { createClient } from "graphql-ws";
import pg from "pg";
import WebSocket from "ws";
import { eventually, launchBrowser, openDashboard, PASSWORD, startShop } from "./support/index.js";
import { startNginx } from "./support/nginx.js";
import { freePort } from "./support/ports.js";

const MIB = 2 ** 20;
const ADMIN = "owner@shop.example";
const FORM = { "content-type": "application/x-www-form-urlencoded" };

const ports = [await freePort(), await freePort()];
const [shop, nginx, browser] = await Promise.all([startShop(), startNginx(ports), launchBrowser()]);
const startAt = (port) =>
  shop.startInstance({ RUSHCART_LISTEN: `127.0.0.1:${port}`, RUSHCART_SECURE_COOKIES: "true" });
const instances = await Promise.all(ports.map(startAt));
shop.run(["admin", "create", ADMIN], PASSWORD);

const post = (query, headers = {}) =>
  nginx.send("/graphql", {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ query }),
  });

const signIn = (password, { headers = {}, ...options } = {}) =>
  nginx.send("/admin/login", {
    method: "POST",
    headers: { ...FORM, ...headers },
    body: new URLSearchParams({ email: ADMIN, password }).toString(),
    ...options,
  });

test("plain HTTP leads to HTTPS, metrics stay inside, and the log has no query string", async () => {
  const plain = await fetch(`${nginx.plainUrl}/admin?a=b`, { redirect: "manual" });
  assert.equal(plain.headers.get("location"), "https://api.shop.example/admin?a=b");
  const authorization = `Bearer ${shop.apiKey}`;
  const metrics = await nginx.send("/metrics", { headers: { authorization } });
  assert.equal(metrics.resume().statusCode, 404);

  const { headers } = (await nginx.send("/healthz?q=ann@example.com")).resume();

  assert.match(headers["strict-transport-security"], /^max-age=/);
  await eventually("the log", () => nginx.accessLog().includes(headers["x-request-id"]));
  assert.doesNotMatch(nginx.accessLog(), /ann@/);
});

test("a request that reaches no instance leaves its query string in neither log", async () => {
  const alone = await startNginx([await freePort(), await freePort()]);

  const { statusCode } = (await alone.send("/admin/orders/all?q=ann@example.com")).resume();

  assert.equal(statusCode, 502);
  await eventually("the log", () => alone.accessLog().includes(" 502 "));
  assert.doesNotMatch(alone.accessLog() + alone.errorLog(), /ann@/);
});

test("a client is known by its own address, whatever X-Forwarded-For it sends", async () => {
  const headers = { "x-forwarded-for": "203.0.113.9" };
  for (const localAddress of ["127.0.0.2", "127.0.0.3"]) {
    await text(await signIn("a wrong password", { localAddress, headers }));
  }

  const failures = await shop.sql(
    "SELECT detail ->> 'from' AS address FROM audit_log WHERE action = 'SIGN_IN_FAILED' ORDER BY id",
  );
  assert.deepEqual(failures, [{ address: "127.0.0.2" }, { address: "127.0.0.3" }]);
});

test("the API takes a body of 1 MiB and no more, and long answers are compressed", async () => {
  const ofSize = async (bytes) => {
    const body = JSON.stringify({ query: "{ serverTime }" }).padEnd(bytes);
    const headers = { "content-type": "application/json" };
    return (await nginx.send("/graphql", { method: "POST", headers, body })).resume().statusCode;
  };
  assert.deepEqual([await ofSize(MIB), await ofSize(MIB + 1)], [200, 413]);

  const response = await post("{ __schema { types { name } } }", { "accept-encoding": "gzip" });
  const { data } = await json(response.pipe(createGunzip()));
  assert.ok(data.__schema.types.some(({ name }) => name === "Cart"));
});

test("an admin signs in, and uploads a file of nearly 16 MiB", async () => {
  const { page, problems } = await openDashboard(nginx, browser, ADMIN, {
    ignoreHTTPSErrors: true,
  });
  const rows = Array.from({ length: 2000 }, (_, n) => `BIG-${n},Big,1,${"x".repeat(8000)}`);
  const buffer = Buffer.from(["sku,name,price,ignored", ...rows].join("\n"));
  assert.ok(buffer.length > 15 * MIB);

  await page.goto(`${nginx.url}/admin/products/upload`);
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "big.csv", mimeType: "text/csv", buffer });
  await page.locator("form.dialog button").click();

  await page.getByText("BIG-0").first().waitFor();
  assert.deepEqual(problems, []);
});

test("an upload is passed on as it arrives, and a far larger one is refused", async () => {
  // Each request announces a body and sends one byte, so no answer can wait for the rest.
  const announce = (path, bytes) =>
    nginx.send(path, { method: "POST", headers: { "content-length": bytes }, body: "x" });

  for (const path of ["/admin/products/upload", "/admin/discounts/upload"]) {
    const notSignedIn = (await announce(path, 16 * MIB)).destroy();
    assert.equal(notSignedIn.headers.location, "/admin/login");
    assert.equal((await announce(path, 18 * MIB)).destroy().statusCode, 413);
  }
});

test("an export begins to arrive before its rows have been read", async (t) => {
  await shop.createProduct("MUG", "9.50", 10);
  const customer = await shop.customer("ann@example.com");
  await customer(`mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }`);
  await customer(`mutation { checkout(input: { idempotencyKey: "key" }) { __typename } }`);
  const [cookie] = (await signIn(PASSWORD)).resume().headers["set-cookie"][0].split(";");
  const form = await text(await nginx.send("/admin/orders/export", { headers: { cookie } }));
  const [, token] = form.match(/name="token" value="(.+?)"/);
  const blocker = new pg.Client(shop.databaseUrl);
  await blocker.connect();
  t.after(() => blocker.end());
  await blocker.query("BEGIN; LOCK orders");

  const response = await nginx.send("/admin/orders/export", {
    method: "POST",
    headers: { ...FORM, cookie },
    body: new URLSearchParams({ token }).toString(),
  });
  const columns = await eventually("the first line", () => response.read());
  await blocker.query("COMMIT");

  assert.match(String(columns), /number/);
  assert.match(await text(response), /ann@example.com/);
});

test("both instances restart in turn: no request fails or acts twice, and a socket follows", async (t) => {
  await shop.createProduct("TEA", "1.00", 0);
  await shop.createProduct("CAP", "5.00", 2);
  const saleId = await shop.createSeckill("CAP", 1);
  let connections = 0;
  let total;
  const socket = createClient({
    url: `${nginx.url.replace("https", "wss")}/graphql`,
    webSocketImpl: class extends WebSocket {
      constructor(url, protocol) {
        // As in a browser, the cookie makes Rushcart compare the origin with the host.
        const headers = { cookie: "rushcart_session=ended" };
        super(url, protocol, { ca: nginx.ca, origin: nginx.url, headers });
      }
    },
    retryWait: async () => {},
    on: { connected: () => connections++ },
  });
  t.after(() => socket.dispose());
  socket.subscribe(
    { query: `subscription { seckillStock(id: "${saleId}") { total } }` },
    {
      next: ({ data }) => {
        total = data.seckillStock.total;
      },
      error: assert.ifError,
      complete() {},
    },
  );
  await eventually("the first push", () => total === 1);

  // Without an idempotency key, this mutation would count twice if nginx sent it twice.
  const addOne = `mutation { stockAdjust(sku: "TEA", delta: 1) { userErrors { message } } }`;
  const answers = [];
  let isRestarting = true;
  const callers = Array.from({ length: 4 }, async () => {
    while (isRestarting) {
      answers.push(await text(await post(addOne, { authorization: `Bearer ${shop.apiKey}` })));
    }
  });
  const moreAnswers = (enough = answers.length + 20) =>
    eventually("more answers", () => answers.length >= enough);
  try {
    for (const [index, port] of ports.entries()) {
      await moreAnswers();
      await instances[index].stop();
      await moreAnswers();
      instances[index] = await startAt(port);
    }
  } finally {
    isRestarting = false;
    await Promise.all(callers);
  }

  assert.deepEqual([...new Set(answers)], [`{"data":{"stockAdjust":{"userErrors":[]}}}`]);
  const { onHand } = await shop.admin(`{ stockLevel(sku: "TEA") { onHand } }`);
  assert.equal(onHand, answers.length);
  await shop.admin(
    `mutation { seckillAddStock(id: "${saleId}", quantity: 1) { userErrors { message } } }`,
  );
  await eventually("a push after the restarts", () => total === 2);
  assert.ok(connections > 1);
});
