// Works a draw out again from its seed, by the rules of docs/draws.md. It believes nothing that the
// shop says of the result, and does not touch the page, so it can be copied into any storefront.

/**
 * @typedef {{ entryId: string, sku: string, quantity: number, won: boolean }} Entry
 *
 * @typedef {object} Findings
 * @property {boolean} seedFits Whether the seed is the one that the commitment sealed.
 * @property {boolean} isWellFormed Whether each item is listed once, each entry is for one of
 *   them, and every quantity is 1 or more.
 * @property {boolean} isInOrder Whether every entry is listed once, in rank order.
 * @property {boolean} winnersFit Whether the shop names just those who win by the rules.
 * @property {number} entries
 * @property {number} winners
 * @property {Entry & { place: number, placeForItem: number } | null} own The visitor's own entry,
 *   with its place among all entries and among those for its item.
 */

/** @param {{ quantity: number }} itemOrEntry */
const hasUnits = ({ quantity }) => Number.isInteger(quantity) && quantity >= 1;

/** @param {string} text @returns {Promise<string>} The hash, in lower-case hex. */
async function sha256(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @param {object} draw
 * @param {string} draw.commitment The one that was seen before the draw, if one was.
 * @param {string} draw.seed
 * @param {number} draw.entryCount
 * @param {{ sku: string, quantity: number }[]} draw.items
 * @param {AsyncIterable<Entry[]>} pages The entries, in the order in which the shop lists them.
 * @param {string | null | undefined} ownEntryId
 * @returns {Promise<Findings>}
 */
export async function verify({ commitment, seed, entryCount, items }, pages, ownEntryId) {
  const tallies = new Map(items.map(({ sku, quantity }) => [sku, { left: quantity, entries: 0 }]));
  /** @type {Findings} */
  const found = {
    seedFits: (await sha256(seed)) === commitment,
    isWellFormed: tallies.size === items.length && items.every(hasUnits),
    isInOrder: true,
    winnersFit: true,
    entries: 0,
    winners: 0,
    own: null,
  };
  let lastRank = "";

  for await (const page of pages) {
    const ranks = await Promise.all(page.map(({ entryId }) => sha256(`${seed}:${entryId}`)));
    for (const [index, { entryId, sku, quantity, won }] of page.entries()) {
      // Ranks must rise strictly, which also catches an entry that is listed twice.
      found.isInOrder &&= ranks[index] > lastRank;
      lastRank = ranks[index];

      found.isWellFormed &&= tallies.has(sku) && hasUnits({ quantity });
      const item = tallies.get(sku) ?? { left: 0, entries: 0 };
      const units = Math.min(quantity, item.left);
      const wins = units > 0;
      item.left -= units;
      item.entries += 1;
      found.entries += 1;
      found.winners += Number(wins);
      found.winnersFit &&= won === wins;
      if (entryId === ownEntryId) {
        found.own = { ...page[index], place: found.entries, placeForItem: item.entries, won: wins };
      }
    }
  }
  found.isInOrder &&= found.entries === entryCount;
  return found;
}
