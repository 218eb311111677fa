// The size picker: one radio button for each item of a sale, with its stock and its waitlist.

import { chooseSize, chosenSku, heldTicket } from "../../store/tickets.js";
import { h } from "../dom.js";

/** @typedef {import("../../store/sales.js").Sale} Sale */

/**
 * Shortens an item's name by what all of the sale's items share: "Court sneaker, 42" becomes "42".
 *
 * @param {Sale} sale
 * @param {string} sku
 */
export function sizeOf({ items }, sku) {
  const names = items.map((item) => item.product?.name ?? item.sku);
  const shared = names[0].slice(0, names[0].lastIndexOf(",") + 1);
  const name = names[items.findIndex((item) => item.sku === sku)] ?? sku;
  const isShared = items.length > 1 && names.every((other) => other.startsWith(shared));
  return isShared ? name.slice(shared.length).trim() : name;
}

/** @param {Sale} sale */
export function picker(sale) {
  if (sale.items.length === 1) return null;
  return h(
    "fieldset",
    { class: "picker", disabled: sale.stock.state === "ENDED" || Boolean(heldTicket(sale)) },
    h("legend", {}, "Size"),
    ...sale.items.map(({ sku }) => option(sale, sku)),
  );
}

/** @param {Sale} sale @param {string} sku */
function option(sale, sku) {
  const units = sale.stock.items.find((item) => item.sku === sku);
  return h(
    "label",
    { key: sku, class: units?.available === 0 && "gone" },
    h("input", {
      type: "radio",
      name: `size-${sale.id}`,
      checked: sku === chosenSku(sale),
      onchange: () => chooseSize(sale, sku),
    }),
    h("b", {}, sizeOf(sale, sku)),
    " ",
    h("small", {}, units && sale.stock.state !== "ENDED" && describe(units, sale)),
  );
}

/** @param {import("../../store/sales.js").Units} units @param {Sale} sale */
function describe({ total, available, waitlistLength }, { draw }) {
  if (draw && !draw.drawnAt) return `${total} to win`;
  if (available > 0) return `${available} left`;
  return waitlistLength > 0 ? `${waitlistLength} waiting` : "Sold out";
}
