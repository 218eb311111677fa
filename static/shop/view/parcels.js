// Draws what has been sent of an order, with a way to track each parcel.

import { h } from "./dom.js";
import { lineText } from "./format.js";

/**
 * @typedef {import("../store/orders.js").Order} Order
 * @typedef {import("../store/orders.js").Parcel} Parcel
 */

/** @param {Order} order */
export function parcels(order) {
  if (order.fulfillmentStatus === "NOT_DUE") return null;
  const due = order.lines.filter((line) => line.quantityDue > 0);
  const rest = due.map((line) => lineText(line.quantityDue, line)).join(", ");
  const waiting = order.fulfillments.length > 0 ? `Still to come: ${rest}` : "Not sent yet";
  return h(
    "ul",
    { class: "parcels", "aria-label": `Parcels of order ${order.number}` },
    ...order.fulfillments.map((parcel) => sent(order, parcel)),
    due.length > 0 && h("li", { class: "muted" }, waiting),
  );
}

/** @param {Order} order @param {Parcel} parcel */
function sent(order, parcel) {
  const contents = parcel.lines.flatMap(({ lineId, quantity }) => {
    const line = order.lines.find(({ id }) => id === lineId);
    return line ? [lineText(quantity, line)] : [];
  });
  const carrier = parcel.carrier ? ` with ${parcel.carrier}` : "";
  return h(
    "li",
    { key: parcel.reference },
    h("p", {}, h("b", {}, `Sent${carrier}:`), ` ${contents.join(", ")}`),
    tracking(parcel),
  );
}

/** Rushcart accepts only http and https links, so one is safe in an `href`. @param {Parcel} parcel */
function tracking({ trackingNumber, trackingUrl }) {
  if (!trackingUrl) return trackingNumber && h("p", {}, `Tracking number ${trackingNumber}`);
  const link = { href: trackingUrl, target: "_blank", rel: "noreferrer" };
  return h("a", link, `Track ${trackingNumber ?? "this parcel"}`);
}
