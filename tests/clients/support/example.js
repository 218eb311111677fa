// Runs examples/shop-server between a real shop and the stand-in for Stripe.

import { spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { after } from "node:test";
import { root } from "./process.js";
import { caller, startShop } from "./shop.js";
import { STRIPE_SECRET, startStripe } from "./stripe.js";

/** Starts a shop with these settings, the stand-in for Stripe, and the example between them. */
export async function startAll(settings) {
  // The shop and the example must each know the other's address before they start.
  const placeholder = createServer().listen(0, "127.0.0.1");
  await once(placeholder, "listening");
  const { port } = Object(placeholder.address());
  const secrets = {
    RUSHCART_JWT_SECRET: randomUUID(),
    RUSHCART_PASS_SECRET: randomUUID(),
    RUSHCART_EVENT_WEBHOOK_SECRET: `whsec_${randomBytes(32).toString("base64")}`,
  };
  const shop = await startShop({
    ...secrets,
    ...settings,
    RUSHCART_STRIPE_WEBHOOK_SECRET: STRIPE_SECRET,
    RUSHCART_EVENT_WEBHOOK_URL: `http://127.0.0.1:${port}/rushcart-events`,
  });
  const stripe = await startStripe(shop);
  await once(placeholder.close(), "close");
  const example = spawn(process.execPath, [join(root, "examples/shop-server/server.js")], {
    stdio: ["ignore", "pipe", "inherit"],
    env: {
      ...secrets,
      PORT: port,
      RUSHCART_URL: shop.url,
      RUSHCART_API_KEY: shop.apiKey,
      STRIPE_URL: stripe.url,
      STRIPE_SECRET_KEY: "sk_test_stand_in",
      STOREFRONT_URL: "https://shop.test/",
      INVITE_CODE: "friends",
    },
  });
  after(() => example.kill());
  await once(example.stdout, "data");
  return { shop, stripe, port };
}

/** Stands in for a new browser, which has its own cookie and has fetched its token. */
export async function arrive({ shop, port }) {
  let cookie = "";
  async function post(path, headers = {}) {
    const options = { method: "POST", headers: { cookie, ...headers } };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, options);
    [cookie] = response.headers.get("set-cookie").split(";");
    return response.json();
  }
  return { post, rushcart: caller(shop.url, (await post("/token")).token) };
}
