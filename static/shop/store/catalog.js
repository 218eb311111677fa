// Keeps the listed products current. The API has no subscription for them, so they are polled.

import { MONEY, request } from "../api.js";
import { poll, refresh } from "./live.js";
import { state } from "./state.js";

/**
 * @typedef {{ sku: string, name: string, price: import("../api.js").Money, available: number, saleOnly: boolean }} Product
 * @typedef {{ search: string, pages: number, products: Product[] | null, hasMore: boolean }} Catalog
 */

const PAGE = `query($search: String, $after: String) {
  products(first: 24, search: $search, after: $after) {
    nodes { sku name price { ${MONEY} } available saleOnly }
    pageInfo { hasNextPage endCursor }
  }
}`;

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
  });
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
