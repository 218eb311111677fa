// Makes a draw again from what the shop has published, by the rules of docs/draws.md. It believes
// nothing that the shop says of the result. It neither fetches nor touches the page, so it can be
// copied, with its folder, into any storefront.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { dueAt, firstRoundFrom, QUICKNET, randomnessOf } from "./verify/beacon.js";
import { ensure, Fault } from "./verify/fault.js";
import { readList } from "./verify/list.js";

/**
 * @typedef {import("./verify/list.js").Item} Item
 * @typedef {import("./verify/list.js").Entry} Entry
 * @typedef {Entry & { won: boolean }} ShownEntry
 * @typedef {Entry & { unitsWon: number }} PlacedEntry
 *
 * @typedef {object} Beacon
 * @property {string} chainHash
 * @property {number} round
 * @property {string} dueAt
 * @property {string | null} signature Null until the draw, as is `randomness`.
 * @property {string | null} randomness
 *
 * The fields of `SeckillDraw` that a check needs.
 * @typedef {object} Draw
 * @property {number} entryCount
 * @property {string} commitment
 * @property {string | null} seed Null until the list is sealed, as are the next two.
 * @property {string | null} sealedAt
 * @property {string | null} listHash
 * @property {Item[]} items Empty until the list is sealed.
 * @property {number | null} sealSeconds
 * @property {boolean} sealedLate
 * @property {string | null} ordersReleasedAt
 * @property {Beacon | null} beacon Null for a draw that was created before there were beacons.
 *
 * What the shop has published of a draw that has been made.
 * @typedef {object} Published
 * @property {{ id: string, startsAt: string, draw: Draw }} sale
 * @property {ShownEntry[]} ranked The start of `draw.entries`, or all of it if there is no beacon.
 * @property {Uint8Array} [list] `/draws/{id}.txt`, for a draw with a beacon.
 * @property {string} [winners] `/draws/{id}/winners.txt`, likewise.
 *
 * What the visitor knows without the shop's word.
 * @typedef {object} Known
 * @property {string} [commitment] As it was noted before the seal.
 * @property {string} [listHash] As it was noted before the round.
 * @property {string} [entryId] Their own entry's.
 * @property {import("./verify/beacon.js").Chain} [chain] A chain to accept beside quicknet.
 *
 * @typedef {object} Round
 * @property {number} round
 * @property {number} dueAtMs
 * @property {boolean} isPublic Whether the chain is quicknet.
 * @property {boolean} wasSealedLate Whether the round may have been out before the list.
 * @property {boolean} wereOrdersLate Whether the winners got their orders only long after it.
 *
 * @typedef {object} Findings
 * @property {Fault | null} fault The first check that failed. The later ones were not made.
 * @property {Round | null} beacon Null for a draw that rests on the shop's seed alone.
 * @property {number} entries
 * @property {number} winners
 * @property {PlacedEntry & { place: number, placeForItem: number } | null} own The visitor's own
 *   entry, with its place among all entries and among those for its item.
 */

/** After ranking this many entries, the page gets a turn. */
const ENTRIES_PER_TURN = 20_000;
/** Winners who wait for longer than this after the round may well have stopped looking. */
const LONGEST_USUAL_WAIT_MS = 60_000;

const hashOf = (/** @type {Uint8Array} */ bytes) => bytesToHex(sha256(bytes));

/** @param {Published} published @param {Known} [known] @returns {Promise<Findings>} */
export async function verify(published, known = {}) {
  /** @type {Findings} */
  const found = { fault: null, beacon: null, entries: 0, winners: 0, own: null };
  const { sale, ranked } = published;
  try {
    let prefix = `${checkSeed(sale.draw, known)}:`;
    const entries = sale.draw.beacon ? checkList(published, known) : ranked;
    checkEntries(sale.draw, entries, known);
    found.entries = entries.length;
    if (sale.draw.beacon) {
      const { randomness, ...round } = checkRound(sale, sale.draw.beacon, known);
      found.beacon = round;
      prefix += `${randomness}:`;
    }
    const placed = allot(sale.draw.items, await inRankOrder(prefix, entries));
    checkWinners(published, placed);
    found.winners = placed.filter(({ unitsWon }) => unitsWon > 0).length;
    found.own = standingOf(known.entryId, placed);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    found.fault = error;
  }
  return found;
}

/** Returns the seed. @param {Draw} draw @param {Known} known */
function checkSeed({ seed, commitment }, known) {
  const fits = hashOf(utf8ToBytes(seed ?? "")) === commitment;
  ensure(fits, "seed", "Its SHA-256 is not the commitment.");
  const isNoted = commitment === (known.commitment ?? commitment);
  ensure(isNoted, "seed", "The shop showed another commitment before.");
  return seed;
}

/** Returns the sealed list's entries. @param {Published} published @param {Known} known */
function checkList({ sale: { id, draw }, list: bytes = new Uint8Array() }, known) {
  const hash = hashOf(bytes);
  ensure(hash === (known.listHash ?? hash), "list", "It has changed since it was sealed.");
  ensure(hash === draw.listHash, "list", "Its SHA-256 is not the one that the shop shows.");
  const list = readList(bytes);
  ensure(list.saleId === id, "list", "It belongs to another sale.");
  ensure(list.commitment === draw.commitment, "list", "It names another commitment.");
  const isOfRound = list.chainHash === draw.beacon?.chainHash && list.round === draw.beacon.round;
  ensure(isOfRound, "list", "It names another round than the one that the shop used.");
  const text = (/** @type {Item[]} */ items) =>
    items.map(({ quantity, sku }) => `${quantity} ${sku}`).join("\n");
  ensure(text(list.items) === text(draw.items), "list", "It has other items than the shop shows.");
  return list.entries;
}

/** @param {Draw} draw @param {Entry[]} entries @param {Known} known */
function checkEntries({ beacon, items, entryCount }, entries, known) {
  ensure(beacon || !known.listHash, "list", "It was sealed, and now the shop shows no seal.");
  const skus = new Set(items.map(({ sku }) => sku));
  const isPossible =
    skus.size === items.length &&
    items.every(({ quantity }) => quantity >= 0) &&
    entries.every(({ sku, quantity }) => skus.has(sku) && quantity >= 1);
  ensure(isPossible, "list", "It has an impossible item or quantity.");
  const { size } = new Set(entries.map(({ entryId }) => entryId));
  ensure(size === entries.length, "list", "It repeats an entry.");
  ensure(size === entryCount, "list", `It has ${size} entries, and the shop counts ${entryCount}.`);
}

/**
 * @param {Published["sale"]} sale
 * @param {Beacon} beacon
 * @param {Known} known
 * @returns {Round & { randomness: string }}
 */
function checkRound({ startsAt, draw }, beacon, known) {
  const chain = [QUICKNET, known.chain].find((chain) => chain?.hash === beacon.chainHash);
  ensure(chain, "round", "It is not from drand's public chain, so the shop may have known it.");
  const round = firstRoundFrom(chain, Date.parse(startsAt) + 1000 * (draw.sealSeconds ?? 0));
  const dueAtMs = dueAt(chain, round);
  const isTheRound = beacon.round === round && Date.parse(beacon.dueAt) === dueAtMs;
  ensure(isTheRound, "round", `The sale's times give round ${round}, and the shop took another.`);
  const randomness = randomnessOf(chain, round, beacon.signature ?? "");
  ensure(randomness === beacon.randomness, "round", "It is not the SHA-256 of the signature.");
  const wasSealedLate = draw.sealedLate || !(Date.parse(draw.sealedAt ?? "") < dueAtMs);
  const wereOrdersLate = Date.parse(draw.ordersReleasedAt ?? "") - dueAtMs > LONGEST_USUAL_WAIT_MS;
  const isPublic = chain === QUICKNET;
  return { round, dueAtMs, isPublic, wasSealedLate, wereOrdersLate, randomness };
}

/** Sorts entries by the SHA-256 of the prefix and their id. @param {string} prefix @param {Entry[]} entries */
async function inRankOrder(prefix, entries) {
  const hashedPrefix = sha256.create().update(utf8ToBytes(prefix));
  const ranked = [];
  for (const entry of entries) {
    const rank = bytesToHex(hashedPrefix.clone().update(utf8ToBytes(entry.entryId)).digest());
    ranked.push({ entry, rank });
    if (ranked.length % ENTRIES_PER_TURN === 0) await new Promise((resume) => setTimeout(resume));
  }
  return ranked.sort((one, other) => (one.rank < other.rank ? -1 : 1)).map(({ entry }) => entry);
}

/**
 * In rank order, each entry wins what it asked for, or what is left of its item if that is less.
 *
 * @param {Item[]} items
 * @param {Entry[]} ranked
 * @returns {PlacedEntry[]}
 */
function allot(items, ranked) {
  const unitsLeft = new Map(items.map(({ sku, quantity }) => [sku, quantity]));
  return ranked.map(({ entryId, sku, quantity }) => {
    const left = unitsLeft.get(sku) ?? 0;
    const unitsWon = Math.min(quantity, left);
    unitsLeft.set(sku, left - unitsWon);
    return { entryId, sku, quantity, unitsWon };
  });
}

/** @param {Published} published @param {PlacedEntry[]} placed */
function checkWinners({ sale: { draw }, ranked, winners }, placed) {
  const sentence = "The shop names others than the rank order gives.";
  for (const [index, { entryId, sku, quantity, won }] of ranked.entries()) {
    const right = placed[index];
    const isSame = right?.entryId === entryId && right.sku === sku && right.quantity === quantity;
    ensure(isSame, "winners", "The shop shows the entries in another order than their ranks give.");
    ensure(won === right.unitsWon > 0, "winners", sentence);
  }
  if (!draw.beacon) return;
  const allWinners = placed.filter(({ unitsWon }) => unitsWon > 0);
  const lines = draw.items
    .flatMap((item) => allWinners.filter(({ sku }) => sku === item.sku))
    .map(({ entryId, unitsWon, sku }) => `winner ${entryId} ${unitsWon} ${sku}\n`);
  ensure(winners === lines.join(""), "winners", sentence);
}

/** @param {string | undefined} entryId @param {PlacedEntry[]} placed @returns {Findings["own"]} */
function standingOf(entryId, placed) {
  const place = placed.findIndex((entry) => entry.entryId === entryId) + 1;
  if (place === 0) return null;
  const own = placed[place - 1];
  const placeForItem = placed.slice(0, place).filter(({ sku }) => sku === own.sku).length;
  return { ...own, place, placeForItem };
}
