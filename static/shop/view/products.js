// Draws the catalog, with its search and paging.

import { addToCart, isBeingEdited } from "../store/cart.js";
import { searchFor, showMoreProducts } from "../store/catalog.js";
import { isFailing, state } from "../store/state.js";
import { button, picture, repeatingButton } from "./controls.js";
import { byId, h } from "./dom.js";
import { price } from "./format.js";

/** A product with fewer units than this says how many are left. */
const LOW_STOCK = 10;

const search = /** @type {HTMLInputElement} */ (byId("search"));
search.oninput = () => searchFor(search.value);

export function products() {
  const { products, hasMore } = state.catalog;
  // The sales are drawn above the products, and would push them away from a finger by coming later.
  const awaitsSales = !state.sales && !isFailing("sales");
  if (!products || awaitsSales) return [h("p", { class: "muted" }, "Loading…")];
  return [
    products.length > 0
      ? h("ul", { id: "products" }, ...products.map(card))
      : h("p", { class: "muted" }, "No products found."),
    hasMore && button("Show more", showMoreProducts),
  ];
}

/** @param {import("../store/catalog.js").Product} product */
function card({ sku, name, available, saleOnly, ...product }) {
  const { shopper } = state;
  const canAdd = available > 0 && !saleOnly;
  const isWaiting = shopper && isBeingEdited(shopper, sku);
  const add = shopper && (() => addToCart(shopper, sku));
  return h(
    "li",
    { key: sku, class: "card" },
    picture(sku),
    h("h3", {}, name),
    h(
      "div",
      { class: "heading" },
      h("span", {}, price(product.price)),
      canAdd
        ? repeatingButton("Add", add, {
            "aria-label": `Add ${name}`,
            class: isWaiting && "unsettled",
          })
        : h("span", { class: "muted" }, saleOnly ? "Flash sales only" : "Sold out"),
    ),
    canAdd && available < LOW_STOCK && h("span", { class: "badge" }, `${available} left`),
  );
}
