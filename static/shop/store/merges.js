// Follows the merging of this browser's guest cart into the account that has signed in. A merge may
// be on offer, on its way, or done and still open to an undo.

import { ATTRIBUTES, call, request, USER_ERRORS } from "../api.js";
import { poll, refresh } from "./live.js";
import { changed, showToast } from "./state.js";
import { dismissals, pendingMerge } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {{ id: string, status: string, lines: Line[] }} Merge
 *
 * @typedef {object} Line
 * @property {string} id
 * @property {string} name
 * @property {import("../api.js").Attribute[]} attributes
 * @property {number} guestQuantity
 * @property {number} accountQuantity
 *
 * @typedef {object} Merges
 * @property {Merge | null} offer
 * @property {Set<string>} leftOut The ids of the offer's lines that the shopper has unticked.
 * @property {boolean} isPending
 * @property {Merge[]} undoable
 */

const MERGE = `id status lines { id name ${ATTRIBUTES} guestQuantity accountQuantity }`;
const READ = `{ cart { mergeOffer { ${MERGE} } } undoableCartMerges { ${MERGE} } }`;
const READ_ONE = "query($id: ID!) { cartMerge(id: $id) { id status } }";
const ACCEPT = `mutation($id: ID!, $lineIds: [ID!]) {
  cartMergeAccept(id: $id, lineIds: $lineIds) { cartMerge { id status } ${USER_ERRORS} }
}`;

/**
 * Counts the shopper's decisions that the shop has confirmed. A poll that began before the latest
 * is out of date, and is ignored.
 */
let decisionCount = 0;

/** @param {Shopper} shopper */
export function followMerges({ viewer, signal, merges }) {
  if (!viewer) return;
  poll("merges", signal, async () => {
    const decisionCountBefore = decisionCount;
    const id = pendingMerge.id();
    if (id) await noteStatus((await request(READ_ONE, { id }, { signal })).cartMerge);
    const { cart, undoableCartMerges: undoable } = await request(READ, {}, { signal });
    if (decisionCount !== decisionCountBefore) return;
    Object.assign(merges, { offer: cart.mergeOffer, undoable, isPending: !!pendingMerge.id() });
  });
}

/**
 * Remembers a merge that is on its way. If an offer has expired, this asks for a new one.
 *
 * @param {{ id: string, status: string } | null} merge
 */
async function noteStatus(merge) {
  pendingMerge.note(merge);
  if (merge?.status !== "EXPIRED") return;
  showToast("Those items have changed meanwhile, so nothing was added.");
  await call(`mutation { cartMergeStart(mode: ASK) { ${USER_ERRORS} } }`);
}

/** @param {Shopper} shopper @param {string} lineId */
export function toggleOffered({ merges: { leftOut } }, lineId) {
  if (!leftOut.delete(lineId)) leftOut.add(lineId);
  changed();
}

/** @param {Shopper} shopper @param {Merge} offer */
export async function accept(shopper, offer) {
  const lineIds = offer.lines.map(({ id }) => id).filter((id) => !shopper.merges.leftOut.has(id));
  if (lineIds.length === 0) return decline(shopper, offer);
  await noteStatus((await call(ACCEPT, { id: offer.id, lineIds })).cartMerge);
  noteDecision(shopper, offer);
}

/** @param {Shopper} shopper @param {Merge} offer */
export const decline = (shopper, offer) => decide(shopper, offer, "cartMergeDecline");

/** @param {Shopper} shopper @param {Merge} merge */
export const undo = (shopper, merge) => decide(shopper, merge, "cartMergeUndo");

/** @param {Shopper} shopper @param {Merge} merge @param {string} mutation */
async function decide(shopper, merge, mutation) {
  await call(`mutation($id: ID!) { ${mutation}(id: $id) { ${USER_ERRORS} } }`, { id: merge.id });
  noteDecision(shopper, merge);
}

/** @param {Shopper} shopper @param {Merge} merge */
function noteDecision({ merges }, { id }) {
  decisionCount++;
  if (merges.offer?.id === id) merges.offer = null;
  merges.undoable = merges.undoable.filter((merge) => merge.id !== id);
  changed();
  refresh("merges", "cart");
}

/** @param {Merge} merge */
export const isDismissed = ({ id }) => Boolean(dismissals.get(id));

/** @param {Merge} merge */
export function dismiss({ id }) {
  dismissals.add(id, true);
  changed();
}
