// How the parts of the verifier say that a draw breaks the rules.

/** @typedef {"seed" | "list" | "round" | "winners"} Step The checks, in the order in which they run. */

export class Fault extends Error {
  /** @param {Step} step @param {string} sentence */
  constructor(step, sentence) {
    super(sentence);
    this.step = step;
  }
}

/** @param {unknown} holds @param {Step} step @param {string} sentence @returns {asserts holds} */
export function ensure(holds, step, sentence) {
  if (!holds) throw new Fault(step, sentence);
}
