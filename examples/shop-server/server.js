// The server that a shop writes beside Rushcart. It holds the secrets that a browser must not:
// it vouches for customers, prices their orders, and deals with Stripe. This file has its routes.
// docs/shop-server.md takes you through it.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { pay, stopPaying } from "./checkout.js";
import { saveCard } from "./draw.js";
import { handle } from "./events.js";
import { customerOf, ownOrder, signJwt } from "./identity.js";
import { Refusal } from "./rushcart.js";
import { eventSecret, inviteCode, jwtSecret, passSecret, storefrontUrl } from "./settings.js";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */

const MAX_EVENT_BYTES = 4 * 1024 * 1024;
const eventWebhook = new Webhook(eventSecret);

/** @type {(request: Request, response: Response) => Promise<object | undefined>} */
async function route(request, response) {
  const { pathname, searchParams: query } = new URL(request.url ?? "", storefrontUrl);
  const sub = customerOf(request, response);
  switch (`${request.method} ${pathname}`) {
    case "POST /token":
      return { token: signJwt({ sub }, jwtSecret) };
    case "POST /pass":
      if (query.get("code") !== inviteCode) throw new Refusal("This is not the invite code.");
      return { pass: signJwt({ sub, aud: query.get("sale") }, passSecret) };
    case "POST /save-card":
      return { url: await saveCard(sub, query.get("sale")) };
    case "POST /pay":
      return { url: await pay(await ownOrder(request, sub, query.get("order"))) };
    case "POST /stop-paying":
      return stopPaying(await ownOrder(request, sub, query.get("order")));
    case "POST /rushcart-events":
      // The comparison is negated so that a request with no length is refused too.
      if (!(Number(request.headers["content-length"]) <= MAX_EVENT_BYTES))
        throw new Refusal("Too long.");
      await handle(eventWebhook.verify(await text(request), Object(request.headers)));
      return {};
  }
}

const server = createServer(async (request, response) => {
  /** @type {(status: number, body: object) => void} */
  const answer = (status, body) => {
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  };
  try {
    const body = await route(request, response);
    answer(body ? 200 : 404, body ?? { error: "There is no such route." });
  } catch (error) {
    if (error instanceof Refusal || error instanceof WebhookVerificationError) {
      return answer(400, { error: error.message });
    }
    console.error(Object(error).stack ?? error);
    answer(500, { error: "Something went wrong. Try again." });
  }
});
const port = Number(process.env.PORT ?? 3000);
server.listen(port, "127.0.0.1", () => console.log(`Listening on port ${port}`));
