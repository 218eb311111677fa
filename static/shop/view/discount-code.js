// Draws the cart's discount code: a field to type one, or the code and why it does not apply.

import { setDiscountCode } from "../store/cart.js";
import { button } from "./controls.js";
import { h } from "./dom.js";

/** @type {Record<string, string>} */
const PROBLEMS = {
  ENDED: "This code has ended.",
  USED_UP: "This code has been used up.",
  ALREADY_USED: "You have already used this code.",
  SIGN_IN_REQUIRED: "Sign in to use this code.",
  BELOW_MINIMUM: "This code needs a larger order.",
  NO_ELIGIBLE_LINES: "This code is for other products.",
  WRONG_CURRENCY: "This code is not valid in this currency.",
};

/**
 * @param {import("../store/state.js").Shopper} shopper
 * @param {import("../store/cart.js").Cart} cart
 */
export function discountCode(shopper, cart) {
  if (!cart.discountCode) return field(shopper);
  const { code, problem } = cart.discountCode;
  const remove = () => setDiscountCode(shopper, null);
  return h(
    "div",
    { class: "code" },
    h("span", { class: problem ? "badge" : "badge good" }, code),
    button("Remove code", remove, { class: "quiet" }),
    // The API may add problems, so one that we do not know gets general words.
    problem && h("p", { class: "problem" }, PROBLEMS[problem] ?? "This code does not apply."),
  );
}

/** @param {import("../store/state.js").Shopper} shopper */
function field(shopper) {
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    return setDiscountCode(shopper, String(new FormData(form).get("code")));
  }
  const label = "Discount code";
  return h(
    "form",
    { class: "code", onsubmit },
    h("input", { name: "code", required: true, placeholder: label, "aria-label": label }),
    h("button", {}, "Apply"),
  );
}
