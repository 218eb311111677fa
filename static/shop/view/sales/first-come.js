// The card of a sale that is first come, first served.

import { h } from "../dom.js";
import { offer } from "./offer.js";
import { picker } from "./picker.js";
import { ticketControls } from "./ticket.js";

/** @param {import("../../store/sales.js").Sale} sale */
export function firstComeCard(sale) {
  const { total, available, waitlistLength } = sale.stock;
  const waiting = waitlistLength > 0 ? ` · ${waitlistLength} waiting` : "";
  return h(
    "article",
    { key: sale.id, class: sale.items.length > 1 ? "card sale wide" : "card sale" },
    offer(sale),
    picker(sale),
    h(
      "div",
      {},
      h("progress", { "aria-label": "Left", max: total, value: available }),
      h("p", { class: "muted" }, `${available} of ${total} left${waiting}`),
    ),
    ticketControls(sale),
  );
}
