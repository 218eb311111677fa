// Vouches for customers: says who is calling, and signs their tokens and passes.

import { createHash, createHmac, randomUUID } from "node:crypto";
import { Refusal, readOrder } from "./rushcart.js";
import { jwtSecret } from "./settings.js";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */
/** @typedef {import("./rushcart.js").Order} Order */

/**
 * Makes an HS256 JWT that is good for 15 minutes.
 * @type {(claims: object, secret: string) => string}
 */
export function signJwt(claims, secret) {
  const signed = [{ alg: "HS256" }, { ...claims, exp: Math.floor(Date.now() / 1000) + 900 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

/**
 * Returns the customer's id. Here each browser is a customer; put your own sign-in in its place.
 * @type {(request: Request, response: Response) => string}
 */
export function customerOf(request, response) {
  const cookie = request.headers.cookie?.match(/(?:^|; )customer=([\w-]+)/)?.[1] ?? randomUUID();
  response.setHeader("set-cookie", `customer=${cookie}; HttpOnly; Secure; SameSite=Strict`);
  return createHash("sha256").update(cookie).digest("hex");
}

/**
 * Reads an order with the shopper's own token, which proves that it is theirs. A guest sends their
 * order token, and for anybody else this signs one for the customer whose id is `sub`.
 * @type {(request: Request, sub: string, id: string | null) => Promise<Order>}
 */
export async function ownOrder(request, sub, id) {
  const orderToken = request.headers.authorization?.match(/^Bearer (\S+)$/i)?.[1];
  const order = await readOrder(orderToken ?? signJwt({ sub }, jwtSecret), id ?? "");
  if (!order) throw new Refusal("There is no such order.");
  return order;
}
