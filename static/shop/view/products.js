// Draws the catalog, with its search and paging.

import { addToCart, isBeingEdited } from "../store/cart.js";
import { priceOf, searchFor, showMoreProducts } from "../store/catalog.js";
import { isFailing, state } from "../store/state.js";
import { articleName, chooseFromGroup } from "./article.js";
import { button, picture, repeatingButton } from "./controls.js";
import { byId, h } from "./dom.js";
import { price } from "./format.js";

/** @typedef {import("../store/catalog.js").Product} Product */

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
      ? h("ul", { id: "products" }, ...articlesOf(products).map(card))
      : h("p", { class: "muted" }, "No products found."),
    hasMore && button("Show more", showMoreProducts),
  ];
}

/** Puts the sizes of each article together, so that they share a card. @param {Product[]} products */
function articlesOf(products) {
  const keyOf = (/** @type {Product} */ { group, sku }) => JSON.stringify(group ? [group] : sku);
  return [...Map.groupBy(products, keyOf).values()];
}

/** @param {Product[]} sizes */
function card(sizes) {
  const [product] = sizes;
  const name = articleName(product);
  const cost = priceOf(product);
  const { compareAtPrice, maxPerCustomer } = product;
  const isReduced = compareAtPrice && compareAtPrice.currencyCode === cost?.currencyCode;
  const available = sizes.reduce((sum, size) => sum + size.available, 0);
  const obstacle = obstacleTo(product, available);
  return h(
    "li",
    { key: product.sku, class: "card" },
    picture(product.imageUrl),
    h(
      "div",
      {},
      h("h3", {}, name),
      h("p", { class: "muted" }, maxPerCustomer !== null && `Limit ${maxPerCustomer} per customer`),
    ),
    h(
      "div",
      { class: "heading" },
      cost && h("span", {}, price(cost), " ", isReduced && h("s", {}, price(compareAtPrice))),
      obstacle ? h("span", { class: "muted" }, obstacle) : addButton(product, name),
    ),
    !obstacle && available < LOW_STOCK && h("span", { class: "badge" }, `${available} left`),
  );
}

/** Says why the product cannot be added, if it cannot. @param {Product} product @param {number} available */
function obstacleTo(product, available) {
  if (product.saleOnly) return "Flash sales only";
  if (!priceOf(product)) return "Not sold in this currency";
  return available === 0 && "Sold out";
}

/** @param {Product} product @param {string} name */
function addButton({ sku, group }, name) {
  const { shopper } = state;
  if (group) {
    const choose = shopper && (() => chooseFromGroup(shopper, group));
    return button("Choose", choose, { "aria-label": `Choose ${name}` });
  }
  const item = { sku, attributes: [] };
  return repeatingButton("Add", shopper && (() => addToCart(shopper, item)), {
    "aria-label": `Add ${name}`,
    class: shopper && isBeingEdited(shopper, item) && "unsettled",
  });
}
