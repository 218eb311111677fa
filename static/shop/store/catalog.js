// Keeps the listed products current. The API has no subscription for them, so they are polled.

import { call, MONEY, request } from "../api.js";
import { poll, refresh } from "./live.js";
import { state } from "./state.js";

/**
 * @typedef {import("../api.js").Money} Money
 *
 * @typedef {object} Product
 * @property {string} sku
 * @property {string} name
 * @property {string | null} imageUrl
 * @property {string | null} group
 * @property {import("../api.js").Attribute[]} options
 * @property {Money[]} prices The first is in the shop's default currency.
 * @property {Money | null} compareAtPrice
 * @property {number} available
 * @property {number | null} maxPerCustomer
 * @property {boolean} saleOnly
 *
 * @typedef {object} Catalog
 * @property {string} search
 * @property {number} pages
 * @property {Product[] | null} products
 * @property {boolean} hasMore
 * @property {Set<string>} currencies Each currency that any product has shown a price in.
 */

const PRODUCT = `sku name imageUrl group options { key value } prices { ${MONEY} }
  compareAtPrice { ${MONEY} } available maxPerCustomer saleOnly`;
const PAGE = `query($search: String, $after: String) {
  products(first: 30, search: $search, after: $after) {
    nodes { ${PRODUCT} }
    pageInfo { hasNextPage endCursor }
  }
}`;
const GROUP = `query($group: String) { products(first: 100, group: $group) { nodes { ${PRODUCT} } } }`;

/** @param {import("./state.js").Shopper} shopper */
export function followCatalog({ signal }) {
  poll("products", signal, async () => {
    const { search, pages } = state.catalog;
    /** @type {Product[]} */
    const found = [];
    let pageInfo = { hasNextPage: true, endCursor: null };
    for (let page = 0; page < pages && pageInfo.hasNextPage; page++) {
      const { products } = await request(PAGE, { search, after: pageInfo.endCursor }, { signal });
      found.push(...products.nodes);
      pageInfo = products.pageInfo;
    }
    // Products that only flash sales sell are hidden, unless the shopper is searching.
    state.catalog.products = found.filter(({ saleOnly }) => !saleOnly || search);
    state.catalog.hasMore = pageInfo.hasNextPage;
    for (const { currencyCode } of found.flatMap(({ prices }) => prices)) {
      state.catalog.currencies.add(currencyCode);
    }
  });
}

/**
 * Reads all sizes of an article, of which a page or a search may have brought only some.
 *
 * @param {string} group
 * @returns {Promise<Product[]>}
 */
export const productsOfGroup = async (group) => (await call(GROUP, { group })).nodes;

/**
 * Picks the price in the cart's currency, or in the shop's own while there is no cart.
 *
 * @param {{ prices: Money[] }} productOrItem
 */
export function priceOf({ prices }) {
  const wanted = state.shopper?.cart?.currencyCode;
  return wanted ? prices.find(({ currencyCode }) => currencyCode === wanted) : prices[0];
}

/** @param {string} search */
export function searchFor(search) {
  Object.assign(state.catalog, { search, pages: 1 });
  refresh("products");
}

export function showMoreProducts() {
  state.catalog.pages++;
  refresh("products");
}
