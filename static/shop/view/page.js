// Draws every part of the page from the state.

import { isFailing, state } from "../store/state.js";
import { account } from "./account.js";
import { cart, cartLink } from "./cart.js";
import { drawGuestCheckout } from "./checkout.js";
import { closeAllDialogs } from "./controls.js";
import { currencySwitch } from "./currency.js";
import { byId, render } from "./dom.js";
import { mergeNotices } from "./merge.js";
import { orders } from "./orders.js";
import { products } from "./products.js";
import { draws, firstComeSales } from "./sales/list.js";
import { pastSales } from "./sales/past.js";

const LIST = new Intl.ListFormat("en", { type: "disjunction" });

export function drawPage() {
  const { shopper } = state;
  // A dialog that one shopper opened must not act for the next.
  if (!shopper) closeAllDialogs();
  drawGuestCheckout(shopper);
  render(byId("account"), ...(shopper ? account(shopper) : []));
  render(byId("currency"), shopper && currencySwitch(shopper));
  render(byId("cart-link"), cartLink(shopper));
  render(byId("trouble"), trouble());
  render(byId("merge"), ...(shopper ? mergeNotices(shopper) : []));
  render(byId("draws"), ...draws());
  render(byId("past-sales"), shopper && pastSales(shopper));
  render(byId("sales"), ...firstComeSales());
  render(byId("catalog"), ...products());
  render(byId("cart"), ...cart(shopper));
  render(byId("orders"), ...(shopper ? orders(shopper) : []));
  render(byId("toast"), state.message);
}

/** Says which parts of the page may be out of date, if any. */
function trouble() {
  if (isFailing("connection")) return "Reconnecting… This page may be out of date.";
  const names = [
    (isFailing("cart") || isFailing("merges")) && "your cart",
    isFailing("orders") && "your orders",
    isFailing("products") && "prices",
    isFailing("sales") && "flash sales",
  ].filter((name) => name !== false);
  return names.length > 0 && `Cannot update ${LIST.format(names)}. Trying again…`;
}
