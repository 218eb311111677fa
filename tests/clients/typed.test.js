// Runs one typed journey through Apollo Client and through urql. The code is in typed/.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient } from "graphql-ws";
import WebSocket from "ws";
import { startShop } from "./support/index.js";
import { apollo } from "./typed/built/apollo.js";
import { journey } from "./typed/built/journey.js";
import { urql } from "./typed/built/urql.js";

for (const [name, storefront] of Object.entries({ "Apollo Client": apollo, urql })) {
  test(`${name} runs the journey with persisted queries, and its cache keeps up`, async () => {
    const shop = await startShop();
    await shop.createProduct("MUG", "9.50", 10);
    const tokens = {};
    const authorization = () => (tokens.access ? `Bearer ${tokens.access}` : "");
    let answeredByHash = 0;

    const store = storefront({
      url: shop.graphqlUrl,
      headers: () => ({ authorization: authorization(), "rushcart-guest": tokens.guest ?? "" }),
      socket: createClient({
        url: shop.socketUrl,
        webSocketImpl: WebSocket,
        connectionParams: () => ({ authorization: authorization(), guestToken: tokens.guest }),
      }),
      async fetch(url, options) {
        const response = await fetch(url, options);
        const byHash = options.method === "GET" && !new URL(url).searchParams.has("query");
        if (byHash && response.ok) answeredByHash += 1;
        return response;
      },
    });
    await journey(store, tokens);
    assert.ok(answeredByHash > 0);
  });
}
