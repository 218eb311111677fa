// Asks after a sign-in whether the items in this browser's guest cart are the shopper's, and offers
// to undo a merge. A guest whose items a sign-in took unasked is offered them back.

import { restoreCart } from "../store/cart.js";
import { accept, decline, dismiss, isDismissed, toggleOffered, undo } from "../store/merges.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { lineText } from "./format.js";

/**
 * @typedef {import("../store/state.js").Shopper} Shopper
 * @typedef {import("../store/merges.js").Merge} Merge
 */

/** These notices stay in view however the page is scrolled. @param {Shopper} shopper */
export function mergeNotices(shopper) {
  const { offer, isPending, undoable } = shopper.merges;
  const restoreOffer = shopper.cart?.restoreOffer;
  return [
    restoreOffer && restoreNotice(shopper, restoreOffer.totalQuantity),
    offer && question(shopper, offer),
    isPending && h("p", { class: "card" }, "Moving the items into your cart…"),
    ...undoable.filter((merge) => !isDismissed(merge)).map((merge) => undoNotice(shopper, merge)),
  ];
}

/** A dismissed notice moves into the cart, while its merge can be undone. @param {Shopper} shopper */
export const dismissedMerges = (shopper) =>
  shopper.merges.undoable.filter(isDismissed).map((merge) => undoNotice(shopper, merge));

/** @param {Shopper} shopper @param {Merge} offer */
function question(shopper, offer) {
  const choices = offer.lines.map((line) => {
    const { id, guestQuantity, accountQuantity } = line;
    const checked = !shopper.merges.leftOut.has(id);
    const note = h("span", { class: "muted" }, `(your cart already has ${accountQuantity})`);
    return h(
      "label",
      { key: id },
      h("input", { type: "checkbox", checked, onchange: () => toggleOffered(shopper, id) }),
      lineText(guestQuantity, line),
      accountQuantity > 0 && note,
    );
  });
  return h(
    "div",
    { key: `offer ${offer.id}`, class: "card question" },
    h("h2", {}, "These items were in this browser. Are they yours?"),
    ...choices,
    h(
      "div",
      { class: "actions" },
      button("Yes, add to my cart", () => accept(shopper, offer), { class: "primary" }),
      button("No, leave them here", () => decline(shopper, offer)),
    ),
  );
}

/** @param {Shopper} shopper @param {Merge} merge */
function undoNotice(shopper, merge) {
  const items = merge.lines.map((line) => lineText(line.guestQuantity, line)).join(", ");
  const isNotice = !isDismissed(merge);
  return h(
    "div",
    { key: merge.id, class: isNotice ? "receipt card" : "receipt muted" },
    h("p", {}, `Moved into your cart at sign-in: ${items}.`),
    button("Undo", () => undo(shopper, merge)),
    isNotice && button("Dismiss", () => dismiss(merge), { class: "quiet" }),
  );
}

/** @param {Shopper} shopper @param {number} units */
function restoreNotice(shopper, units) {
  const items = units === 1 ? "1 item" : `${units} items`;
  return h(
    "div",
    { key: "restore", class: "receipt card" },
    h("p", {}, `Somebody signed in here, and ${items} moved from this cart to theirs.`),
    button("Restore my cart", () => restoreCart(shopper), { class: "primary" }),
  );
}
