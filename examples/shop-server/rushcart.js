// Calls to Rushcart's API.

import { apiKey, rushcartUrl } from "./settings.js";

/** @typedef {{ amount: string, currencyCode: string }} Money */
/**
 * @typedef {{ id: string, number: string, status: string, version: number,
 *   subtotal: Money, discount: Money, total: Money,
 *   shippingAddress: { countryCode: string } | null,
 *   paymentAttempt: { reference: string } | null }} Order
 */

/** An error whose message is meant for the shopper. */
export class Refusal extends Error {}

const ORDER = `id number status version subtotal { amount currencyCode }
  discount { amount currencyCode }
  total { amount currencyCode } shippingAddress { countryCode } paymentAttempt { reference }`;

/**
 * Runs an operation, and returns its one field.
 * @type {(token: string, query: string, variables: object) => Promise<any>}
 */
async function graphql(token, query, variables) {
  const response = await fetch(`${rushcartUrl}/graphql`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ query, variables }),
    signal: AbortSignal.timeout(10_000),
  });
  const { data, errors } = Object(await response.json());
  if (errors?.[0].extensions?.code === "UNAUTHENTICATED" && token !== apiKey) {
    throw new Refusal(errors[0].message);
  }
  if (errors) throw new Error(errors[0].message);
  return Object.values(data)[0];
}

/**
 * Returns the order if the token may read it.
 * @type {(token: string, id: string) => Promise<Order | null>}
 */
export function readOrder(token, id) {
  return graphql(token, `query($id: ID!) { order(id: $id) { ${ORDER} } }`, { id });
}

const ORDER_CHANGES = {
  price: `($id: ID!, $charges: [AdjustmentInput!]!, $version: Int) {
    orderAdjustmentsSet(id: $id, adjustments: $charges, expectedVersion: $version)`,
  begin: "($id: ID!, $input: PaymentBeginInput!) { orderPaymentBegin(id: $id, input: $input)",
  abort: "($id: ID!, $reference: String!) { orderPaymentAbort(id: $id, reference: $reference)",
  cancel: "($id: ID!) { orderCancel(id: $id)",
};

/**
 * Changes an order with the shop's API key, and returns it as it is afterwards.
 * @type {(name: keyof typeof ORDER_CHANGES, variables: object) => Promise<Order>}
 */
export async function changeOrder(name, variables) {
  const query = `mutation${ORDER_CHANGES[name]} { order { ${ORDER} } userErrors { message } } }`;
  const { order, userErrors } = await graphql(apiKey, query, variables);
  if (userErrors.length > 0) throw new Refusal(userErrors[0].message);
  return order;
}
