// Shows the button that checks a draw in this browser, and puts the findings into words.

import { checkDraw } from "../../store/draws.js";
import { state } from "../../store/state.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { timeOfDay } from "../format.js";
import { sizeOf } from "./picker.js";

/**
 * @typedef {import("../../store/sales.js").Sale} Sale
 * @typedef {import("../../verify.js").Findings} Findings
 * @typedef {import("../../store/storage.js").SeenCommitment} SeenCommitment
 * @typedef {import("../../store/storage.js").Receipt} Receipt
 *
 * A check is "open" if this browser lacks what it would need in order to pass or fail it.
 * @typedef {{ outcome: keyof typeof MARKS, title: string, detail: string }} Check
 */

const MARKS = { passed: "✓", failed: "✗", open: "–" };

/** @type {(title: string, detail: string) => Check} */
const passed = (title, detail) => ({ outcome: "passed", title, detail });
/** @type {typeof passed} */
const failed = (title, detail) => ({ outcome: "failed", title, detail });
/** @type {typeof passed} */
const leftOpen = (title, detail) => ({ outcome: "open", title, detail });

/** @param {Sale} sale */
export function proof(sale) {
  const { shopper } = state;
  const verdict = shopper?.verdicts.get(sale.id);
  return h(
    "div",
    { class: "proof" },
    h("h3", {}, "Don't take our word for it"),
    h("p", { class: "muted" }, "Your browser can make the same draw from the seed, and compare."),
    button("Verify this draw", shopper && (() => checkDraw(shopper, sale))),
    h("div", { role: "status" }, ...(verdict ? report(verdict, sale) : [])),
  );
}

/** @param {import("../../store/draws.js").Verdict} verdict @param {Sale} sale */
function report({ found, seen, receipt }, sale) {
  const checks = [seedCheck(found, seen), ...rankChecks(found), ownCheck(found, receipt, sale)];
  return [
    h("ul", { class: "checks" }, ...checks.map(line)),
    checks.some(({ outcome }) => outcome === "failed")
      ? h("p", { class: "verdict failed" }, "This draw does not check out.")
      : h("p", { class: "verdict passed" }, "This draw checks out."),
  ];
}

/** @param {Check} check */
function line({ outcome, title, detail }) {
  const mark = h("span", { role: "img", "aria-label": outcome }, MARKS[outcome]);
  return h("li", { class: outcome }, mark, h("b", {}, title), " ", h("small", {}, detail));
}

/** @param {Findings} found @param {SeenCommitment} [seen] @returns {Check} */
function seedCheck({ seedFits }, seen) {
  if (!seedFits) return failed("The seed was swapped", "Its SHA-256 is not the fingerprint.");
  if (!seen) {
    const doubt = "This browser did not see it before the draw, so it cannot rule out a swap.";
    return leftOpen("The seed fits the fingerprint", doubt);
  }
  const detail = `Its SHA-256 is the fingerprint that this browser saw at ${timeOfDay(seen.seenAt)}.`;
  return passed("The seed is the sealed one", detail);
}

/** @param {Findings} found @returns {Check[]} */
function rankChecks({ isWellFormed, isInOrder, winnersFit, entries, winners }) {
  if (!isWellFormed) {
    return [failed("The list is wrong", "It has an impossible item or quantity.")];
  }
  return [
    isInOrder
      ? passed("The order is right", `Entries ranked by SHA-256 of seed and id: ${entries}.`)
      : failed("The order is wrong", "Entries are missing, repeated or out of rank order."),
    winnersFit
      ? passed("The winners are right", `The first in line for each item, ${winners} in all.`)
      : failed("The winners are wrong", "The shop names others than the rank order gives."),
  ];
}

/**
 * @param {Findings} found
 * @param {Receipt | undefined} receipt
 * @param {Sale} sale
 * @returns {Check}
 */
function ownCheck({ own, entries }, receipt, sale) {
  if (!receipt) return leftOpen("You had no entry", "With one, you would see where it stands.");
  const { entryId, sku, quantity = own?.quantity } = receipt;
  if (!own) {
    const detail = `Unless you withdrew it on another device, ${entryId} must be in the list.`;
    return failed("Your entry is missing", detail);
  }
  if (own.sku !== sku || own.quantity !== quantity) {
    const detail = `You entered for ${quantity} of ${sku}, not ${own.quantity} of ${own.sku}.`;
    return failed("Your entry was changed", detail);
  }
  const inLine = `number ${own.placeForItem} for ${sizeOf(sale, sku)}`;
  const detail = `It came ${own.place} of ${entries} overall, and is ${inLine}.`;
  return passed(own.won ? "Your entry won" : "Your entry was counted, and did not win", detail);
}
