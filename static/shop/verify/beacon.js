// Checks a round of drand (https://drand.love), the public beacon that a draw takes its randomness
// from. It needs only the chain's public key, and asks no relay.

import { bls12_381 } from "@noble/curves/bls12-381.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { ensure } from "./fault.js";

/**
 * A chain, as its relays describe it at `/info`. The period and the genesis time are in seconds.
 * @typedef {{ hash: string, public_key: string, period: number, genesis_time: number }} Chain
 */

/** The League of Entropy's public chain. @type {Chain} */
export const QUICKNET = {
  hash: "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971",
  public_key:
    "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c" +
    "8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb" +
    "5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a",
  period: 3,
  genesis_time: 1692803367,
};

/** The scheme's domain separation tag, from RFC 9380. */
const DOMAIN = "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";
const bls = bls12_381.shortSignatures;

/** When a round is due, in milliseconds. @param {Chain} chain @param {number} round */
export const dueAt = (chain, round) => 1000 * (chain.genesis_time + (round - 1) * chain.period);

/** The first round that is due at or after a time. @param {Chain} chain @param {number} timeMs */
export const firstRoundFrom = (chain, timeMs) =>
  Math.max(1, Math.ceil((timeMs - dueAt(chain, 1)) / (1000 * chain.period)) + 1);

/**
 * Checks the chain's signature of a round, and returns the randomness that follows from it.
 *
 * @param {Chain} chain
 * @param {number} round
 * @param {string} signature
 */
export function randomnessOf(chain, round, signature) {
  const point = decodeCanonical(signature);
  ensure(point, "round", "The signature is not in its canonical form of 48 bytes.");
  const number = new DataView(new ArrayBuffer(8));
  number.setBigUint64(0, BigInt(round));
  const message = bls.hash(sha256(new Uint8Array(number.buffer)), DOMAIN);
  const isSigned = bls.verify(point, message, hexToBytes(chain.public_key));
  ensure(isSigned, "round", `The signature is not the beacon's signature of round ${round}.`);
  return bytesToHex(sha256(hexToBytes(signature)));
}

/**
 * One signature has several encodings, and each hashes to other randomness. Accepting a second
 * would let a shop choose between two results, so the text must be what encoding gives again.
 *
 * @param {string} signature
 */
function decodeCanonical(signature) {
  try {
    const point = bls.Signature.fromHex(signature);
    return bls.Signature.toHex(point) === signature ? point : null;
  } catch {
    return null;
  }
}
