// Holds all that the page knows. The other files of this folder write it, and then call `changed`.

/**
 * @typedef {"connection" | "cart" | "merges" | "orders" | "products" | "sales"} Part
 *
 * A Shopper holds what belongs to one person. Signing in or out replaces the whole object, so an
 * answer that comes late is written to the old one, which nothing reads any more.
 * @typedef {object} Shopper
 * @property {{ id: string, email: string | null } | null} viewer Null for a guest.
 * @property {AbortSignal} signal Aborts once somebody else is shopping.
 * @property {import("./live.js").Watch} watch
 * @property {import("./cart.js").Cart | null} cart
 * @property {import("./cart.js").Edit[]} cartEdits The edits that the shop has yet to answer.
 * @property {import("./merges.js").Merges} merges
 * @property {Map<string, import("./orders.js").Order>} orders The account's own.
 * @property {Map<string, import("./orders.js").Order>} guestOrders This browser's, whoever signs in.
 * @property {{ hasNextPage: boolean, endCursor: string | null }} olderOrders Where their next page is.
 * @property {Map<string, import("./tickets.js").Ticket>} tickets The key is the sale's id.
 * @property {import("./past-sales.js").PastSales | null} pastSales
 * @property {Map<string, import("./verdicts.js").Verdict>} verdicts The key is the sale's id.
 */

const MESSAGE_MS = 5000;

export const state = {
  /** Null until the shop has said who is shopping. @type {Shopper | null} */
  shopper: null,
  /** @type {import("./catalog.js").Catalog} */
  catalog: { search: "", pages: 1, products: null, hasMore: false, currencies: new Set() },
  /** The sales, in the order of their starts. @type {import("./sales.js").Sale[] | null} */
  sales: null,
  /**
   * The first page of entries of each draw that has been made, by its sale's id.
   *
   * @type {Map<string, import("../verify.js").ShownEntry[]>}
   */
  results: new Map(),
  /** The id of the draw on show. @type {string | undefined} */
  chosenDraw: undefined,
  /** The SKU that was picked in each sale. It survives a sign-in. @type {Map<string, string>} */
  chosenSizes: new Map(),
  /**
   * Maps each poll or subscription that is failing to the part that it keeps current.
   *
   * @type {Map<object, Part>}
   */
  failing: new Map(),
  /** How far the shop's clock is ahead of this computer's. */
  clockSkewMs: 0,
  message: "",
};

let listener = () => {};
let isDrawScheduled = false;
let messageTimer = 0;

/** @param {() => void} draw */
export function onChange(draw) {
  listener = draw;
}

/** Schedules one drawing of the page, however many changes are made before it runs. */
export function changed() {
  if (isDrawScheduled) return;
  isDrawScheduled = true;
  queueMicrotask(() => {
    isDrawScheduled = false;
    listener();
  });
}

/** Shows a message for a few seconds. @param {string} message */
export function showToast(message) {
  state.message = message;
  changed();
  clearTimeout(messageTimer);
  if (message) messageTimer = setTimeout(showToast, MESSAGE_MS, "");
}

/** @param {Part} part */
export const isFailing = (part) => [...state.failing.values()].includes(part);

/** Counts by the shop's clock, whatever this computer's says. @param {string} time */
export const secondsUntil = (time) =>
  Math.ceil((Date.parse(time) - Date.now() - state.clockSkewMs) / 1000);
