-- Rushcart 0.1 stored no time when an admin marked a payment refunded. Such a payment is REFUNDED
-- although its refunds do not cover it. It gets the earliest time at which it can have been marked.
UPDATE payments SET marked_refunded_at = received_at
WHERE status = 'REFUNDED' AND marked_refunded_at IS NULL AND (
    amount::numeric = 0 OR amount::numeric > (
        SELECT coalesce(sum(refunds.amount::numeric), 0) FROM refunds
        WHERE payment_id = payments.id
          AND refunds.status = 'SUCCEEDED' AND refunds.currency = payments.currency
    )
);
