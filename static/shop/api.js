// Sends queries and mutations over HTTP. The browser's cookies say who is calling.

/**
 * @typedef {{ amount: string, currencyCode: string }} Money
 * @typedef {{ key: string, value: string }} Attribute
 * @typedef {Record<string, unknown>} Variables
 *
 * @typedef {object} Options
 * @property {AbortSignal} [signal]
 * @property {string} [orderToken] A guest order's token, to use in place of the cookies.
 */

export const MONEY = "amount currencyCode";
export const ATTRIBUTES = "attributes { key value }";
export const USER_ERRORS = "userErrors { code message }";

const RETRY_AFTER_MS = [300, 1000, 3000];
const TIMEOUT_MS = 30_000;

/** A GraphQL error, or a refusal from `userErrors`. */
export class ShopError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message, retryAfterSeconds = 0) {
    super(message);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** @param {unknown} error @param {string} code */
export const hasCode = (error, code) => error instanceof ShopError && error.code === code;

/**
 * Sends an operation once, and returns its data.
 *
 * @param {string} query
 * @param {Variables} [variables]
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(query, variables, { signal, orderToken } = {}) {
  const authorization = orderToken ? `Bearer ${orderToken}` : "";
  const { data, errors } = await fetch("/graphql", {
    method: "POST",
    headers: { "content-type": "application/json", authorization },
    body: JSON.stringify({ query, variables }),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  })
    .then((response) => response.json())
    .catch(() => {
      signal?.throwIfAborted();
      throw new ShopError("UNAVAILABLE", "The shop cannot be reached.");
    });
  if (!errors) return data;
  const [{ message, extensions }] = errors;
  throw new ShopError(extensions.code, message, extensions.retryAfterSeconds);
}

/**
 * Runs an operation with one root field, and returns that field. A refusal throws.
 *
 * After UNAVAILABLE the outcome is unknown, so the operation is sent again. An operation that is
 * not safe to repeat must carry an idempotency key.
 *
 * @type {typeof request}
 */
export async function call(query, variables, options) {
  const [field] = Object.values(await withRetries(() => request(query, variables, options)));
  /** @type {{ code: string, message: string }[]} */
  const refusals = field?.userErrors ?? [];
  if (refusals.length === 0) return field;
  throw new ShopError(refusals[0].code, refusals.map(({ message }) => message).join(" "));
}

/** @param {() => Promise<any>} send */
async function withRetries(send) {
  for (const pauseMs of RETRY_AFTER_MS) {
    try {
      return await send();
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE")) throw error;
      await sleep(Math.max(pauseMs, 1000 * /** @type {ShopError} */ (error).retryAfterSeconds));
    }
  }
  return send();
}

/** Makes the idempotency key for one click. `crypto.randomUUID` would work only on HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
