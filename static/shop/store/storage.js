// Keeps in localStorage what the shop cannot tell this browser again, or cannot be trusted to.

/**
 * @typedef {{ commitment: string, seenAt: string }} SeenCommitment
 * @typedef {{ listHash: string, seenAt: string }} SeenSeal
 * @typedef {{ entryId: string, sku: string, quantity?: number, ticketId?: string }} Receipt
 */

const MAX_NOTES = 100;
const ORDER_PREFIX = "rushcart-order:";
const PENDING_MERGE = "rushcart-pending-merge";

/**
 * A map in localStorage that keeps only its newest notes.
 *
 * @template Note
 * @param {string} name
 */
function storedMap(name) {
  /** @returns {Map<string, Note>} */
  const read = () => new Map(JSON.parse(localStorage.getItem(name) ?? "[]"));
  /** @param {[string, Note][]} notes */
  const write = (notes) => localStorage.setItem(name, JSON.stringify(notes.slice(-MAX_NOTES)));
  return {
    all: () => [...read().values()],
    /** @param {string} key */
    get: (key) => read().get(key),
    /** A key keeps the first note that it was given. @param {string} key @param {Note} note */
    add(key, note) {
      if (!read().has(key)) write([...read(), [key, note]]);
    },
    /** @param {string} key */
    remove: (key) => write([...read()].filter(([other]) => other !== key)),
  };
}

// After a draw, the shop could misreport what it said before. So the check of a draw compares the
// result with these maps, which were filled beforehand.

/** The key is the sale's id. @type {ReturnType<typeof storedMap<SeenCommitment>>} */
export const seenCommitments = storedMap("rushcart-commitments");
/** The key is the sale's id. @type {ReturnType<typeof storedMap<SeenSeal>>} */
export const seenSeals = storedMap("rushcart-seals");
/** The key comes from `receiptKey`. @type {ReturnType<typeof storedMap<Receipt>>} */
export const receipts = storedMap("rushcart-receipts");

/**
 * A receipt belongs to one sale and one customer, since several people may share a browser.
 *
 * @param {import("./state.js").Shopper} shopper
 * @param {string} saleId
 */
export const receiptKey = ({ viewer }, saleId) => `${saleId} ${viewer?.id}`;

/** The merges whose notice was dismissed. @type {ReturnType<typeof storedMap<true>>} */
export const dismissals = storedMap("rushcart-dismissals");

/** The API lists no merge that is still queued, so we keep its id in order to ask about it. */
export const pendingMerge = {
  id: () => localStorage.getItem(PENDING_MERGE),
  /** @param {{ id: string, status: string } | null} merge */
  note(merge) {
    if (merge?.status === "PENDING") localStorage.setItem(PENDING_MERGE, merge.id);
    else localStorage.removeItem(PENDING_MERGE);
  },
};

/**
 * The guest checkouts that have had no answer, by their idempotency keys.
 *
 * @type {ReturnType<typeof storedMap<import("./checkout.js").CheckoutInput>>}
 */
export const unansweredCheckouts = storedMap("rushcart-checkouts");

/**
 * A guest has no list of orders, so each order's token is kept until the guest has the page forget
 * it, or claims the order for an account.
 */
export const orderTokens = {
  ids: () =>
    Object.keys(localStorage)
      .filter((key) => key.startsWith(ORDER_PREFIX))
      .map((key) => key.slice(ORDER_PREFIX.length)),
  /** @param {string} id */
  get: (id) => localStorage.getItem(ORDER_PREFIX + id) ?? undefined,
  /** @param {string} id @param {string} token */
  add: (id, token) => localStorage.setItem(ORDER_PREFIX + id, token),
  /** @param {string} id */
  remove: (id) => localStorage.removeItem(ORDER_PREFIX + id),
};
