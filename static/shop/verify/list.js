// Reads a draw's sealed list, `/draws/{id}.txt`. It takes only what Rushcart could have written, so
// that no two verifiers can understand one list differently.

import { ensure } from "./fault.js";

/**
 * @typedef {{ sku: string, quantity: number }} Item
 * @typedef {Item & { entryId: string }} Entry
 *
 * @typedef {object} SealedList
 * @property {string} saleId
 * @property {string} commitment
 * @property {string} chainHash
 * @property {number} round
 * @property {Item[]} items
 * @property {Entry[]} entries
 */

// A SKU may hold any character but a control character, which is why `.` must match them all.
const ITEM = /^item (0|[1-9]\d{0,9}) (.+)$/s;
const ENTRY = /^entry ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}) ([1-9]\d{0,9}) (.+)$/s;

/** @param {Uint8Array} bytes @returns {SealedList} */
export function readList(bytes) {
  const lines = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).split("\n");
  ensure(lines.pop() === "", "list", "Its last line is cut short.");
  let linesRead = 0;

  /** @param {RegExp} form */
  function nextLine(form) {
    const fields = form.exec(lines[linesRead] ?? "");
    linesRead += 1;
    ensure(fields, "list", `Its line ${linesRead} is malformed.`);
    return fields.slice(1);
  }

  const [saleId] = nextLine(/^sale (\S+)$/);
  const [commitment] = nextLine(/^commitment (\S+)$/);
  const [chainHash, round] = nextLine(/^beacon (\S+) ([1-9]\d{0,14})$/);
  /** @type {Item[]} */
  const items = [];
  do {
    const [quantity, sku] = nextLine(ITEM);
    items.push({ sku, quantity: Number(quantity) });
  } while (lines[linesRead]?.startsWith("item "));
  /** @type {Entry[]} */
  const entries = [];
  while (linesRead < lines.length) {
    const [entryId, quantity, sku] = nextLine(ENTRY);
    const isInOrder = entryId > (entries.at(-1)?.entryId ?? "");
    ensure(isInOrder, "list", "It repeats an entry, or is out of order.");
    entries.push({ entryId, sku, quantity: Number(quantity) });
  }
  return { saleId, commitment, chainHash, round: Number(round), items, entries };
}
