// Shows a draw's result as the shop gives it: each item's entries, revealed in rank order.

import { state } from "../../store/state.js";
import { ticketFor } from "../../store/tickets.js";
import { h } from "../dom.js";
import { sizeOf } from "./picker.js";

const REVEAL_MS = 2500;

/**
 * @param {import("../../store/sales.js").Sale} sale
 * @param {import("../../store/sales.js").Draw} draw
 */
export function board(sale, draw) {
  const entries = state.results.get(sale.id);
  if (!entries) return h("div", { class: "board" });

  const chips = entries.map(({ entryId, won }, index) => {
    const isOwn = entryId === ticketFor(sale)?.entryId;
    const props = {
      class: `${won ? "won" : ""} ${isOwn ? "own" : ""}`,
      title: `${won ? "Won" : "Waitlisted"}: entry ${entryId}`,
      style: `animation-delay: ${(REVEAL_MS * index) / entries.length}ms`,
    };
    return h("li", props, `${won ? "★" : ""}${index + 1}${isOwn ? " You" : ""}`);
  });
  const lanes = draw.items.map(({ sku, quantity }) =>
    h(
      "div",
      { class: "lane" },
      h("p", {}, h("b", {}, sizeOf(sale, sku)), " ", h("small", {}, `${quantity} to win`)),
      h("ol", {}, ...chips.filter((_, index) => entries[index].sku === sku)),
    ),
  );
  const isWholeList = entries.length === draw.entryCount;
  const which = isWholeList ? "Every entry" : `The first ${entries.length} entries`;
  const legend = `${which}, by place in the draw. A star won; the others wait in this order.`;
  return h(
    "div",
    { class: "board" },
    h("h3", {}, "The result"),
    h("p", { class: "muted" }, legend),
    ...lanes,
  );
}
