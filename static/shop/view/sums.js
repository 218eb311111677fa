// Draws what a cart comes to, under the cart and in a guest's checkout.

import { h } from "./dom.js";
import { price } from "./format.js";

/** @param {import("../store/cart.js").Cart} cart @param {import("./dom.js").Props} [amountProps] */
export function sums({ subtotal, discount, total }, amountProps = {}) {
  /** @param {string} label @param {string} tag @param {string} amount */
  const sum = (label, tag, amount) =>
    h("p", { key: label, class: "heading" }, label, h(tag, amountProps, amount));
  const totalSum = sum("Total", "strong", price(total));
  if (Number(discount.amount) === 0) return [totalSum];
  return [
    sum("Subtotal", "span", price(subtotal)),
    sum("Discount", "span", `−${price(discount)}`),
    totalSum,
  ];
}
