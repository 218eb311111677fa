// Checks out: a customer at once, and a guest in a dialog that shows what they are about to order.

import { hasCode } from "../api.js";
import { awaitEdits } from "../store/cart.js";
import { placeOrder } from "../store/checkout.js";
import { askToSignIn } from "./account.js";
import { closeDialog, openDialog } from "./controls.js";
import { byId, h, render } from "./dom.js";
import { lineText, price } from "./format.js";
import { sums } from "./sums.js";

/** @typedef {import("../store/state.js").Shopper} Shopper */

const DIALOG = "guest-checkout";

/** @param {Shopper} shopper */
export async function checkOut(shopper) {
  await awaitEdits(shopper);
  if (shopper.viewer) return orderShownCart(shopper);
  openDialog(DIALOG, (choice, { email }) =>
    choice === "signIn" ? askToSignIn() : orderShownCart(shopper, email),
  );
}

/** The dialog follows the cart, and closes when nothing is left to order. @param {Shopper | null} shopper */
export function drawGuestCheckout(shopper) {
  const cart = shopper?.cart;
  const lines = cart?.lines.filter(({ selected }) => selected) ?? [];
  if (!cart || lines.length === 0) {
    render(byId("guest-checkout-cart"));
    return closeDialog(DIALOG);
  }
  render(byId("guest-checkout-cart"), h("ul", {}, ...lines.map(row)), ...sums(cart));
}

/** @param {import("../store/cart.js").Line} line */
const row = (line) =>
  h(
    "li",
    { key: line.id, class: "heading" },
    h("span", {}, lineText(line.quantity, line)),
    h("span", { class: "amount" }, price(line.total)),
  );

/** @param {Shopper} shopper @param {string} [email] */
async function orderShownCart(shopper, email) {
  if (!shopper.cart) return;
  const { id } = await placeOrder(shopper, shopper.cart, email).catch((refusal) => {
    throw inOwnWords(refusal, shopper);
  });
  closeDialog(DIALOG);
  // The focus goes to the order and not to its Pay button, which a second Enter would press.
  document.getElementById(`order-${id}`)?.focus();
}

/**
 * The shop's messages speak of versions, and write amounts in another way than this page.
 *
 * @param {unknown} refusal
 * @param {Shopper} shopper
 */
function inOwnWords(refusal, { cart }) {
  if (hasCode(refusal, "VERSION_CONFLICT")) {
    return new Error("Your cart has just changed, so nothing was ordered. Please look it over.");
  }
  if (cart && hasCode(refusal, "TOTAL_CHANGED")) {
    return new Error(`The total is now ${price(cart.total)}, so nothing was ordered.`);
  }
  return refusal;
}
