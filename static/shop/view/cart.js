// Draws the cart.

import { changeLine, linesOf } from "../store/cart.js";
import { checkOut } from "./checkout.js";
import { button, picture, repeatingButton } from "./controls.js";
import { discountCode } from "./discount-code.js";
import { h } from "./dom.js";
import { attributesText, lineName, price } from "./format.js";
import { dismissedMerges } from "./merge.js";
import { sums } from "./sums.js";

/** @typedef {import("../store/state.js").Shopper} Shopper */

const EMPTY = "Your cart is empty. Open this page in a second tab to see it follow along.";
const PROBLEMS = {
  PRODUCT_UNAVAILABLE: "No longer sold, or not in this currency",
  INSUFFICIENT_STOCK: "Not enough in stock",
  PRICE_CHANGED: "The price has changed",
};

/** @param {Shopper | null} shopper */
export function cartLink(shopper) {
  if (!shopper?.cart) return "Cart";
  return `Cart (${linesOf(shopper).reduce((sum, { quantity }) => sum + quantity, 0)})`;
}

/** @param {Shopper | null} shopper */
export function cart(shopper) {
  const title = h("h2", {}, "Your cart");
  if (!shopper?.cart) return [title, h("p", { class: "muted" }, "Loading…")];
  const lines = linesOf(shopper);
  if (lines.length === 0)
    return [title, h("p", { class: "muted" }, EMPTY), ...dismissedMerges(shopper)];

  // Only the shop works out amounts, so they are dimmed until it has answered every edit.
  const amountProps = { class: shopper.cartEdits.length > 0 ? "amount unsettled" : "amount" };
  const canOrder = lines.some((line) => line.selected);
  return [
    title,
    h("ul", {}, ...lines.map((line) => row(shopper, line, amountProps))),
    discountCode(shopper, shopper.cart),
    ...sums(shopper.cart, amountProps),
    button("Check out", canOrder && (() => checkOut(shopper)), { class: "primary" }),
    ...dismissedMerges(shopper),
  ];
}

/**
 * @param {Shopper} shopper
 * @param {import("../store/cart.js").Line} line
 * @param {import("./dom.js").Props} amountProps
 */
function row(shopper, line, amountProps) {
  const { id, name, attributes, product, quantity, selected, total, problems } = line;
  /** @param {import("../store/cart.js").Change} change */
  const set = (change) => () => changeLine(shopper, line, change);
  /** @param {string} label */
  const labelled = (label) => ({ "aria-label": `${label} ${lineName(line)}` });
  const onchange = set({ selected: !selected });
  return h(
    "li",
    { key: id },
    h("input", { type: "checkbox", checked: selected, onchange, ...labelled("Buy") }),
    picture(product?.imageUrl),
    h(
      "div",
      {},
      h("h3", {}, name),
      h("p", { class: "muted" }, attributesText(attributes)),
      h(
        "div",
        { class: "stepper" },
        // Minus stops at one. If it removed the line, one click too many would hit the next line.
        repeatingButton("−", quantity > 1 && set({ quantity: quantity - 1 }), labelled("One less")),
        h("output", {}, String(quantity)),
        repeatingButton("+", set({ quantity: quantity + 1 }), labelled("One more")),
        button("Remove", set({ quantity: 0 }), { class: "quiet", ...labelled("Remove") }),
        // The amount comes last, so that it moves no button when it grows.
        h("span", amountProps, price(total)),
      ),
      ...problems.map((problem) => h("p", { class: "problem" }, PROBLEMS[problem])),
    ),
  );
}
