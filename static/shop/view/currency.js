// Draws the switch for the cart's currency, in which the whole page shows its prices.

import { currencyOf, setCurrency } from "../store/cart.js";
import { state } from "../store/state.js";
import { h } from "./dom.js";

/** @param {import("../store/state.js").Shopper} shopper */
export function currencySwitch(shopper) {
  const chosen = currencyOf(shopper);
  if (!chosen) return null;
  const codes = [...new Set([...state.catalog.currencies, chosen])];
  if (codes.length === 1) return null;
  const onchange = (/** @type {Event} */ { currentTarget }) =>
    setCurrency(shopper, /** @type {HTMLSelectElement} */ (currentTarget).value);
  return h(
    "select",
    { "aria-label": "Currency", onchange },
    ...codes.map((code) => h("option", { key: code, selected: code === chosen }, code)),
  );
}
