// The card of a draw: the offer, the steps that lead to its result, and that result with its check.

import { linkTo } from "../../store/draws.js";
import { h } from "../dom.js";
import { board } from "./board.js";
import { offer } from "./offer.js";
import { picker } from "./picker.js";
import { proof } from "./proof.js";
import { steps } from "./steps.js";
import { ticketControls } from "./ticket.js";

/**
 * @param {import("../../store/sales.js").Sale} sale
 * @param {import("../../store/sales.js").Draw} draw
 */
export function drawCard(sale, draw) {
  const link = h("a", { class: "aside", href: linkTo(sale) }, "Link to this draw");
  return h(
    "article",
    { key: sale.id, class: "card draw" },
    h("div", { class: "sale" }, offer(sale), picker(sale), ticketControls(sale), link),
    h("ol", { class: "steps" }, ...steps(sale, draw)),
    draw.drawnAt && h("div", { class: "result" }, board(sale, draw), proof(sale)),
  );
}
