// Shops for tests. Each stops when the test or file that started it ends.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after } from "node:test";
import { root, run, scratchFolder, start } from "./process.js";
import { createStores } from "./stores.js";

export const PASSWORD = "a password for tests";
/**
 * SQL that brings a draw forward, with its round a second or two later. The API does not allow that
 * once entries are open. It relies on the test beacon's period of one second.
 */
export const DUE_NOW = `starts_at = date_trunc('milliseconds', now()), entries_close_at = NULL,
  version = version + 1, updated_at = now(),
  (seal_seconds, beacon_round, beacon_due_at) = (
    SELECT 1, beacon_round + extract(epoch FROM due - beacon_due_at), due
    FROM to_timestamp(ceil(extract(epoch FROM date_trunc('milliseconds', now()))) + 1) AS due
    WHERE beacon_round IS NOT NULL
  )`;

const LISTENING = /"message":"listening".*?"address":"(.+?)"/;
const EVERY_SHOP = {
  RUSHCART_LISTEN: "127.0.0.1:0",
  RUSHCART_LOG_FORMAT: "json",
  // After the default of 1.5 s, a request that waits for a connection is answered UNAVAILABLE. A
  // debug build that shares two cores with browsers and other tests can be that slow.
  RUSHCART_SERVER_TIMEOUT: "10s",
};

/** Starts a test beacon, which signs a round each second, and returns its URL. */
export async function startBeacon() {
  const beacon = start(["beacon"]);
  after(() => beacon.stop());
  return (await beacon.waitFor(/^RUSHCART_BEACON_URL=(.+)\n/m))[1];
}

/** Starts `rushcart serve` on an empty database, with these environment variables. */
export async function startShop(changes = {}) {
  const [stores, beaconUrl] = await Promise.all([createStores(), startBeacon()]);
  const settings = {
    ...stores.settings,
    ...EVERY_SHOP,
    RUSHCART_SECRET: "a-secret-of-thirty-two-characters-or-more",
    RUSHCART_BEACON_URL: beaconUrl,
    RUSHCART_SANDBOX_PAYMENTS: "true",
    RUSHCART_SECURE_COOKIES: "false",
    ...changes,
  };
  const instance = start(["serve"], settings);
  const instances = [instance];
  after(async () => {
    await Promise.all(instances.map((each) => each.stop()));
    await stores.remove();
  });
  const url = `http://${(await instance.waitFor(LISTENING))[1]}`;
  const apiKey = run(["key", "create", "tests"], settings).trim();
  return {
    url,
    graphqlUrl: `${url}/graphql`,
    socketUrl: `${url.replace("http", "ws")}/graphql`,
    apiKey,
    beaconUrl,
    ...clients(url, apiKey),
    /** Runs a command against this shop, such as `["admin", "create", email]`. */
    run: (args, input = "") => run(args, settings, input),
    /** Like `run`, for a command that needs this process to answer it meanwhile. */
    runInBackground: (args) => start(args, settings),
    /** Starts another instance of this shop, with these settings changed. */
    async startInstance(ownSettings = {}) {
      const other = start(["serve"], { ...settings, ...EVERY_SHOP, ...ownSettings });
      instances.push(other);
      return { url: `http://${(await other.waitFor(LISTENING))[1]}`, stop: other.stop };
    },
    databaseUrl: settings.DATABASE_URL,
    sql: stores.sql,
    setDatabaseDown: stores.setDatabaseDown,
    log: instance.output,
  };
}

/** Starts `rushcart dev` as `scripts/dev` would, but on the tests' servers. */
export async function startDemoShop(changes = {}) {
  const scratch = scratchFolder();
  const stores = await createStores();
  const { DATABASE_URL, REDIS_URL, AMQP_URL, RUSHCART_NAMESPACE } = stores.settings;
  const dev = start(
    ["dev", "--data-dir", scratch.path("data"), "--servers", DATABASE_URL, REDIS_URL, AMQP_URL],
    {
      ...EVERY_SHOP,
      RUSHCART_NAMESPACE,
      RUSHCART_WEB_MODULES: join(root, "node_modules"),
      ...changes,
    },
  );
  after(async () => {
    await dev.stop();
    await stores.remove();
    scratch.remove();
  });
  const [, url, apiKey] = await dev.waitFor(/(http:\/\/\S+)\/graphiql.*API key +(\S+)\n/s);
  return {
    url,
    apiKey,
    output: dev.output,
    sql: stores.sql,
    run: (args, input = "") => run(args, stores.settings, input),
    ...clients(url, apiKey),
  };
}

/** Returns functions that set a scene through the API. */
function clients(url, apiKey) {
  const admin = caller(url, apiKey);
  return {
    /** Runs an operation with the API key. */
    admin,
    createProduct: (sku, price, initialStock) =>
      admin(
        `mutation($product: ProductInput!) {
          productsUpsert(products: [$product]) { userErrors { message } } }`,
        { product: { sku, name: `Product ${sku}`, price, initialStock } },
      ),
    /** Creates a sale at 1.00 that is open for an hour, and returns its id. */
    async createSeckill(sku, quantity, startsInSeconds = -1) {
      const startsAt = new Date(Date.now() + 1000 * startsInSeconds);
      const endsAt = new Date(startsAt.getTime() + 3_600_000);
      const { seckill } = await admin(
        `mutation($input: SeckillInput!) {
          seckillCreate(input: $input) { seckill { id } userErrors { message } } }`,
        { input: { sku, quantity, price: "1", startsAt, endsAt } },
      );
      return seckill.id;
    },
    /** Signs a customer up, and returns a function that runs their operations. */
    async customer(email) {
      const { accessToken } = await caller(url)(
        `mutation($email: String!, $password: String!) {
          signUp(email: $email, password: $password) { accessToken userErrors { message } } }`,
        { email, password: PASSWORD },
      );
      return caller(url, accessToken);
    },
  };
}

/** Returns a function that runs an operation, asserts that it was accepted, and gives its field. */
export function caller(url, token = "") {
  return async (query, variables = {}) => {
    const response = await fetch(`${url}/graphql`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: token && `Bearer ${token}` },
      body: JSON.stringify({ query, variables }),
    });
    const { data, errors } = await response.json();
    assert.equal(errors, undefined);
    const [field] = Object.values(data);
    assert.deepEqual(field?.userErrors ?? [], []);
    return field;
  };
}
