// The head of a sale's card: its picture, state, name and price.

import { secondsUntil } from "../../store/state.js";
import { chosenSku, salePriceOf } from "../../store/tickets.js";
import { picture } from "../controls.js";
import { h } from "../dom.js";
import { price, timeOfDay } from "../format.js";

const STATE_LABELS = {
  SCHEDULED: "Coming up",
  LIVE: "Live now",
  PAUSED: "Paused",
  SOLD_OUT: "Sold out",
  ENDED: "Ended",
};

/** @param {Pick<import("../../store/past-sales.js").PastSale, "name" | "items">} sale */
export const nameOf = ({ name, items: [first] }) => name ?? first.product?.name ?? first.sku;

/** @param {import("../../store/sales.js").Sale} sale */
export function offer(sale) {
  const { items, stock, draw, earlyAccessAt } = sale;
  const item = items.find(({ sku }) => sku === chosenSku(sale)) ?? items[0];
  const salePrice = salePriceOf(item);
  const usualPrice = item.product?.prices.find(
    (one) => one.currencyCode === salePrice.currencyCode,
  );
  const isReduced = usualPrice && Number(usualPrice.amount) > Number(salePrice.amount);
  const takesEntries = stock.state === "SCHEDULED" && draw && secondsUntil(draw.entriesOpenAt) <= 0;
  const badge = takesEntries || stock.state === "LIVE" ? "badge live" : "badge";
  const earlyAccess = stock.state === "SCHEDULED" && earlyAccessAt;
  return h(
    "div",
    { class: "offer" },
    picture(item.product?.imageUrl),
    h(
      "div",
      {},
      h("span", { class: badge }, takesEntries ? "Draw" : STATE_LABELS[stock.state]),
      h("h2", {}, nameOf(sale)),
      h(
        "p",
        {},
        h("strong", {}, price(salePrice)),
        " ",
        isReduced && h("s", {}, price(usualPrice)),
      ),
      earlyAccess &&
        h("p", { class: "muted" }, `Pass holders can buy from ${timeOfDay(earlyAccess)}.`),
    ),
  );
}
