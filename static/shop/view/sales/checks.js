// Puts what the check of a draw found into a shopper's words, one line for each thing checked.

import { ticketFor } from "../../store/tickets.js";
import { timeOfDay } from "../format.js";
import { sizeOf } from "./picker.js";

/**
 * @typedef {import("../../store/sales.js").Sale} Sale
 * @typedef {import("../../store/verdicts.js").Verdict} Verdict
 *
 * A "warning" breaks no rule, but limits what the check proves. A check is "open" if this browser
 * lacks what it would need in order to pass or fail it.
 * @typedef {{ outcome: "passed" | "failed" | "warning" | "open", title: string, detail: string }} Check
 */

const FAULT_TITLES = {
  seed: "The seed was swapped",
  list: "The list is wrong",
  round: "The random number is wrong",
  winners: "The winners are wrong",
};

/** @param {Check["outcome"]} outcome @returns {(title: string, detail: string) => Check} */
const checkThat = (outcome) => (title, detail) => ({ outcome, title, detail });
const passed = checkThat("passed");
const failed = checkThat("failed");
const warning = checkThat("warning");
const leftOpen = checkThat("open");

const LATE_ORDERS = warning(
  "The winners got their orders late",
  "A winner who had stopped looking by then may have missed the time to pay.",
);

/** @param {Verdict} verdict @param {Sale} sale @returns {Check[]} */
export function checksOf(verdict, sale) {
  const { fault, beacon, entries, winners } = verdict.found;
  if (fault) return [failed(FAULT_TITLES[fault.step], fault.message)];
  const ranking = `Of ${entries.toLocaleString()} entries, the same ${winners.toLocaleString()} win here.`;
  return [
    ...(beacon ? [listCheck(verdict, beacon), roundCheck(beacon)] : [seedCheck(verdict)]),
    passed("The winners are right", ranking),
    ...(beacon?.wereOrdersLate ? [LATE_ORDERS] : []),
    ...ownChecks(verdict, sale),
  ];
}

/** @param {Verdict} verdict @param {import("../../verify.js").Round} round */
function listCheck({ seenSeal }, { dueAtMs, wasSealedLate }) {
  if (wasSealedLate) {
    const detail =
      "The random number was out first, so nothing shows that the list came before it.";
    return warning("The list was sealed late", detail);
  }
  if (!seenSeal || Date.parse(seenSeal.seenAt) >= dueAtMs) {
    const doubt =
      "This browser did not see it before the random number, so it cannot rule out a swap.";
    return leftOpen("The list fits its fingerprint", doubt);
  }
  const seen = `This browser saw its fingerprint at ${timeOfDay(seenSeal.seenAt)}`;
  return passed("The list is the sealed one", `${seen}, before the random number was due.`);
}

/** @param {import("../../verify.js").Round} round */
function roundCheck({ round, isPublic }) {
  const signature = `signature of round ${round.toLocaleString()}`;
  if (isPublic) return passed("The random number is genuine", `It is from drand's ${signature}.`);
  const detail = `It is from the test beacon's ${signature}. That beacon is not public, so whoever runs it could foresee it.`;
  return warning("The random number is genuine, but from a test beacon", detail);
}

/** @param {Verdict} verdict */
function seedCheck({ seenCommitment }) {
  const when = seenCommitment ? `saw at ${timeOfDay(seenCommitment.seenAt)}` : "is shown now";
  const detail = `It fits the fingerprint that this browser ${when}, but the shop could know it in advance.`;
  return warning("This draw rests on the shop's seed", detail);
}

/** @param {Verdict} verdict @param {Sale} sale @returns {Check[]} */
function ownChecks({ found, receipt, withdrawn }, sale) {
  const checks = receipt ? [entryCheck(found, receipt, sale)] : [];
  if (withdrawn) {
    const detail = `The shop says that you withdrew ${withdrawn.entryId} on another device. If you did not, it was dropped.`;
    checks.push(leftOpen("An earlier entry of yours was withdrawn", detail));
  }
  if (ticketFor(sale)?.rejectionCode === "DISQUALIFIED") {
    checks.push(leftOpen("Your entry was disqualified", "So it is not in the list."));
  }
  if (checks.length > 0) return checks;
  return [leftOpen("You had no entry", "With one, you would see where it stands.")];
}

/**
 * @param {import("../../verify.js").Findings} found
 * @param {import("../../store/storage.js").Receipt} receipt
 * @param {Sale} sale
 */
function entryCheck({ own, entries }, { entryId, sku, quantity = own?.quantity }, sale) {
  if (!own) return failed("Your entry is missing", `${entryId} must be in the list.`);
  if (own.sku !== sku || own.quantity !== quantity) {
    const detail = `You entered for ${quantity} of ${sku}, not ${own.quantity} of ${own.sku}.`;
    return failed("Your entry was changed", detail);
  }
  const inLine = `number ${own.placeForItem} for ${sizeOf(sale, sku)}`;
  const detail = `It came ${own.place} of ${entries} overall, and is ${inLine}.`;
  if (own.unitsWon > 0) return passed("Your entry won", detail);
  if (ticketFor(sale)?.status === "CONFIRMED") {
    return passed("Your entry got its turn on the waitlist", detail);
  }
  return passed("Your entry was counted, and did not win", detail);
}
