// Lists the sales that the customer took part in, on any device, and that have ended.

import { call } from "../api.js";
import { poll } from "./live.js";
import { changed } from "./state.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 *
 * @typedef {object} PastSale
 * @property {string} id
 * @property {string | null} name
 * @property {string} startsAt
 * @property {{ sku: string, product: { name: string } | null }[]} items
 * @property {{ drawnAt: string | null } | null} draw
 * @property {{ order: { number: string } | null } | null} myTicket
 *
 * @typedef {object} PastSales
 * @property {PastSale[]} nodes
 * @property {{ hasNextPage: boolean, endCursor: string | null }} pageInfo
 */

const PAGE = `query($after: String) {
  mySeckills(first: 10, after: $after, states: [ENDED]) {
    nodes {
      id name startsAt items { sku product { name } } draw { drawnAt } myTicket { order { number } }
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

/** One reading is enough, since a sale that ends later keeps its card. @param {Shopper} shopper */
export function followPastSales(shopper) {
  if (!shopper.viewer) return;
  poll("sales", shopper.signal, async () => {
    if (!shopper.pastSales) await readMorePastSales(shopper);
  });
}

/** @param {Shopper} shopper */
export async function readMorePastSales(shopper) {
  const { pastSales: known, signal } = shopper;
  const { nodes, pageInfo } = await call(PAGE, { after: known?.pageInfo.endCursor }, { signal });
  shopper.pastSales = { nodes: [...(known?.nodes ?? []), ...nodes], pageInfo };
  changed();
}
