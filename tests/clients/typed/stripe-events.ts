// Stripe's events about one payment, with every field that its SDK's types require. The compiler
// fails here if the SDK renames a field, pairs an event with another object, or adds a status.

import type Stripe from "stripe";

/** The SDK lets most enums take any string. This keeps only the values that it lists. */
type Listed<Value> = Value extends string ? (string extends Value ? never : Value) : never;

type DisputeStatus = Listed<Stripe.Dispute.Status>;
/** The evidence is left out, as it is the shop's own text and says nothing about money. */
type Dispute = Omit<Stripe.Dispute, "evidence" | "evidence_details">;
type ObjectOf<Type extends Stripe.Event.Type> = Type extends `charge.dispute.${string}`
  ? Dispute
  : Extract<Stripe.Event, { type: Type }>["data"]["object"];

export interface Payment {
  orderId: string;
  /** The currency's code in lower case. */
  currency: string;
  /** The amount in Stripe's smallest unit of that currency. */
  amount: number;
}

/** What `Order.dispute` must read after each status that the SDK lists. */
export const DISPUTE_OUTCOMES: Record<DisputeStatus, "OPEN" | "WON" | "LOST"> = {
  appeal_needs_response: "OPEN",
  appeal_under_review: "OPEN",
  needs_response: "OPEN",
  under_review: "OPEN",
  warning_needs_response: "OPEN",
  warning_under_review: "OPEN",
  prevented: "WON",
  warning_closed: "WON",
  won: "WON",
  lost: "LOST",
};

const now = () => Math.floor(Date.now() / 1000);

function event<Type extends Stripe.Event.Type>(type: Type, object: ObjectOf<Type>) {
  return {
    id: `evt_${crypto.randomUUID()}`,
    object: "event",
    api_version: null,
    created: now(),
    data: { object },
    livemode: true,
    pending_webhooks: 1,
    request: { id: null, idempotency_key: null },
    type,
  } satisfies Stripe.EventBase;
}

export function sessionCompleted({ orderId, currency, amount }: Payment) {
  return event("checkout.session.completed", {
    id: `cs_${orderId}`,
    object: "checkout.session",
    amount_subtotal: amount,
    amount_total: amount,
    currency,
    metadata: { order_id: orderId },
    payment_intent: `pi_${orderId}`,
    payment_status: "paid" satisfies Listed<Stripe.Checkout.Session.PaymentStatus>,
    // The shopper saw another currency, which must not be taken for the one that the shop gets.
    presentment_details: { presentment_amount: 777, presentment_currency: "cad" },
    adaptive_pricing: { enabled: true },
    automatic_tax: { enabled: false, liability: null, provider: null, status: null },
    created: now(),
    custom_fields: [],
    custom_text: {
      after_submit: null,
      shipping_address: null,
      submit: null,
      terms_of_service_acceptance: null,
    },
    expires_at: now() + 1800,
    livemode: true,
    mode: "payment",
    payment_method_types: ["card"],
    shipping_options: [],
    status: "complete",
    ...nulls(
      "after_expiration",
      "allow_promotion_codes",
      "allowed_payment_method_types",
      "billing_address_collection",
      "cancel_url",
      "client_reference_id",
      "client_secret",
      "collected_information",
      "consent",
      "consent_collection",
      "currency_conversion",
      "customer",
      "customer_account",
      "customer_creation",
      "customer_details",
      "customer_email",
      "discounts",
      "integration_identifier",
      "invoice",
      "invoice_creation",
      "locale",
      "managed_payments",
      "origin_context",
      "payment_link",
      "payment_method_collection",
      "payment_method_configuration_details",
      "payment_method_options",
      "permissions",
      "recovered_from",
      "saved_payment_method_options",
      "setup_intent",
      "shipping_address_collection",
      "shipping_cost",
      "submit_type",
      "subscription",
      "success_url",
      "total_details",
      "ui_mode",
      "url",
      "wallet_options",
    ),
  });
}

export function intentSucceeded({ orderId, currency, amount }: Payment) {
  return event("payment_intent.succeeded", {
    id: `pi_${orderId}`,
    object: "payment_intent",
    // More was authorized than captured, and only what was captured pays.
    amount: 2 * amount,
    amount_capturable: 0,
    amount_received: amount,
    currency,
    metadata: { order_id: orderId },
    capture_method: "manual",
    confirmation_method: "automatic",
    created: now(),
    latest_charge: `ch_${orderId}`,
    livemode: true,
    payment_method_types: ["card"],
    status: "succeeded",
    ...nulls(
      "allowed_payment_method_types",
      "application",
      "application_fee_amount",
      "automatic_payment_methods",
      "canceled_at",
      "cancellation_reason",
      "client_secret",
      "customer",
      "customer_account",
      "description",
      "excluded_payment_method_types",
      "last_payment_error",
      "managed_payments",
      "next_action",
      "on_behalf_of",
      "payment_method",
      "payment_method_configuration_details",
      "payment_method_options",
      "payment_record",
      "processing",
      "receipt_email",
      "review",
      "setup_future_usage",
      "shipping",
      "source",
      "statement_descriptor",
      "statement_descriptor_suffix",
      "transfer_group",
    ),
  });
}

export function refundCreated({ orderId, currency, amount }: Payment) {
  return event("refund.created", {
    id: `re_${orderId}`,
    object: "refund",
    amount,
    currency,
    charge: `ch_${orderId}`,
    payment_intent: `pi_${orderId}`,
    created: now(),
    metadata: {},
    status: "succeeded",
    ...nulls(
      "application",
      "balance_transaction",
      "customer",
      "customer_account",
      "payment_method",
      "reason",
      "receipt_number",
      "source_transfer_reversal",
      "transfer_reversal",
    ),
  });
}

export function disputed({ orderId, currency, amount }: Payment, status: DisputeStatus) {
  const isOpen = DISPUTE_OUTCOMES[status] === "OPEN";
  return event(isOpen ? "charge.dispute.created" : "charge.dispute.closed", {
    id: `dp_${orderId}`,
    object: "dispute",
    amount,
    currency,
    charge: `ch_${orderId}`,
    payment_intent: `pi_${orderId}`,
    status,
    balance_transactions: [],
    created: now(),
    enhanced_eligibility_types: [],
    intended_submission_method: null,
    is_charge_refundable: false,
    livemode: true,
    metadata: {},
    reason: "fraudulent",
  });
}

/** Stripe sends a field that has no value as null, and does not leave it out. */
function nulls<Name extends string>(...names: Name[]) {
  return Object.fromEntries(names.map((name) => [name, null])) as Record<Name, null>;
}
