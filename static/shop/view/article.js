// The dialog in which a shopper picks one size of an article, and types its print.

import { addToCart } from "../store/cart.js";
import { priceOf, productsOfGroup } from "../store/catalog.js";
import { openDialog } from "./controls.js";
import { byId, h, render } from "./dom.js";
import { price } from "./format.js";

/** @typedef {import("../store/catalog.js").Product} Product */

/** Rushcart takes attributes on any line. Which articles ask for one is the storefront's choice. */
const PRINTABLE_GROUPS = ["hoodie"];

/** The API lists a group by SKU, which would put L before S. */
const SIZE_ORDER = ["XS", "S", "M", "L", "XL"];

/** @param {Product} product */
const optionsText = ({ options }) => options.map(({ value }) => value).join(", ");

/** A product's name without its options: "Hoodie, M" becomes "Hoodie". @param {Product} product */
export function articleName(product) {
  const { name, group } = product;
  const ending = `, ${optionsText(product)}`;
  return group && name.endsWith(ending) ? name.slice(0, -ending.length) : name;
}

/** @param {import("../store/state.js").Shopper} shopper @param {string} group */
export async function chooseFromGroup(shopper, group) {
  const sizes = await productsOfGroup(group);
  if (sizes.length === 0) throw new Error("This article is no longer sold.");
  sizes.sort((a, b) => SIZE_ORDER.indexOf(optionsText(a)) - SIZE_ORDER.indexOf(optionsText(b)));
  const legend = sizes[0].options.map(({ key }) => key).join(", ");
  render(byId("article-title"), articleName(sizes[0]));
  render(byId("article-sizes"), h("legend", {}, legend), ...sizes.map(option));
  byId("article-print").hidden = !PRINTABLE_GROUPS.includes(group);

  openDialog("article", (_, { sku, print }) => {
    const attributes = print.trim() ? [{ key: "Print", value: print.trim() }] : [];
    return addToCart(shopper, { sku, attributes });
  });
}

/** @param {Product} product */
function option(product) {
  const { sku, name, available, saleOnly } = product;
  const cost = available > 0 && !saleOnly && priceOf(product);
  return h(
    "label",
    { key: sku, class: !cost && "gone" },
    h("input", { type: "radio", name: "sku", value: sku, required: true, disabled: !cost }),
    h("b", {}, optionsText(product) || name),
    " ",
    h("small", {}, cost ? price(cost) : "Unavailable"),
  );
}
