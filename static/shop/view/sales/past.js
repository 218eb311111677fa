// Lists the customer's past sales. A draw links to its result, where it can still be verified.

import { linkTo } from "../../store/draws.js";
import { readMorePastSales } from "../../store/past-sales.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { timeOfDay } from "../format.js";
import { nameOf } from "./offer.js";

/** @param {import("../../store/state.js").Shopper} shopper */
export function pastSales(shopper) {
  if (!shopper.pastSales?.nodes.length) return null;
  const { nodes, pageInfo } = shopper.pastSales;
  return h(
    "details",
    { class: "card" },
    h("summary", {}, "Your past draws and sales"),
    h("ul", {}, ...nodes.map(row)),
    pageInfo.hasNextPage && button("Show earlier ones", () => readMorePastSales(shopper)),
  );
}

/** @param {import("../../store/past-sales.js").PastSale} sale */
function row(sale) {
  const order = sale.myTicket?.order;
  const outcome = order ? `Order ${order.number}` : "No order";
  return h(
    "li",
    { key: sale.id, class: "heading" },
    sale.draw ? h("a", { href: linkTo(sale) }, nameOf(sale)) : h("span", {}, nameOf(sale)),
    h("span", { class: "muted" }, `${timeOfDay(sale.startsAt)} · ${outcome}`),
  );
}
