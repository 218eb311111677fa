// The client for Stripe, and how Stripe writes amounts.

import Stripe from "stripe";
import { Refusal } from "./rushcart.js";
import { stripeKey, stripeUrl } from "./settings.js";

/** @typedef {import("./rushcart.js").Money} Money */

export const stripe = new Stripe(stripeKey, {
  host: stripeUrl.hostname,
  port: stripeUrl.port || 443,
  protocol: stripeUrl.protocol === "http:" ? "http" : "https",
});

/**
 * Stripe counts these currencies with other decimals than ISO 4217, which Rushcart follows.
 * @type {Record<string, number>}
 */
export const STRIPE_DECIMALS = { ISK: 2, UGX: 2, MGA: 0 };

/**
 * Rushcart writes every amount with all of its currency's decimals.
 * @param {Money} money
 */
export const decimalsOf = (money) => money.amount.split(".")[1]?.length ?? 0;

/** @param {Money} money */
export const isZero = (money) => Number(money.amount) === 0;

/**
 * Returns an amount in Stripe's smallest unit for its currency.
 * @param {Money} money
 */
export function stripeAmount(money) {
  const decimals = STRIPE_DECIMALS[money.currencyCode] ?? decimalsOf(money);
  // Moving the point in the text is exact, where multiplying a float is not.
  const units = Number(`${money.amount}e${decimals}`);
  if (!Number.isSafeInteger(units)) {
    throw new Refusal(`Stripe cannot charge ${money.amount} ${money.currencyCode}.`);
  }
  return units;
}
