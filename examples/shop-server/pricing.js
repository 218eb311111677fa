// Adds shipping and tax to an order.

import { changeOrder, Refusal } from "./rushcart.js";
import { decimalsOf, STRIPE_DECIMALS } from "./stripe.js";

/** @typedef {import("./rushcart.js").Order} Order */

/**
 * Each order has its own currency, and Rushcart converts nothing, so a fixed charge needs an amount
 * for each currency. In any other, this shop charges a tenth of the subtotal.
 * @type {Record<string, number>}
 */
const SHIPPING_ABROAD = { EUR: 12.9, USD: 14.9, JPY: 2200 };

/**
 * Works out shipping and tax for a German shop, whose prices include VAT and which ships for free
 * within Germany.
 * @param {Order} order
 */
function charges({ shippingAddress, subtotal, discount }) {
  if (!shippingAddress) throw new Refusal("Give a shipping address first.");
  const { currencyCode } = subtotal;
  if (shippingAddress.countryCode !== "DE") {
    // A charge may have only the decimals that both Rushcart and Stripe allow. Where a currency has
    // three, Stripe wants the last to be zero.
    const decimals = Math.min(decimalsOf(subtotal), STRIPE_DECIMALS[currencyCode] ?? 2);
    const shipping = SHIPPING_ABROAD[currencyCode] ?? Number(subtotal.amount) / 10;
    return [{ kind: "SHIPPING", label: "Shipping abroad", amount: shipping.toFixed(decimals) }];
  }
  // VAT is due on what the shopper pays, so a discount code lowers it.
  const vat = ((Number(subtotal.amount) - Number(discount.amount)) * 19) / 119;
  const amount = vat.toFixed(decimalsOf(subtotal));
  return [{ kind: "TAX", label: "VAT 19%", amount, included: true }];
}

/**
 * Returns the order with its charges. It is refused if the order has changed since it was read, so
 * a new address is never charged at the old price.
 * @param {Order} order
 */
export function price(order) {
  return changeOrder("price", { id: order.id, version: order.version, charges: charges(order) });
}
