-- Money that a person must look at. A row goes once its cause has gone.
CREATE TABLE payment_issues (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    kind text NOT NULL CHECK (kind IN (
        'UNMATCHED_PAYMENT', 'UNMATCHED_REFUND', 'UNMATCHED_DISPUTE',
        'CONFLICTING_PAYMENT', 'CONFLICTING_REFUND', 'CONFLICTING_DISPUTE',
        'FAILED_REFUND', 'STALE_ADJUSTMENTS'
    )),
    provider text NOT NULL,
    reference text NOT NULL,
    payment_reference text NOT NULL,
    order_id uuid REFERENCES orders,
    amount text NOT NULL CHECK (amount ~ '^[0-9]+(\.[0-9]+)?$'),
    currency text NOT NULL,
    -- Tells apart the conflicting reports that share a reference. It is empty for other kinds.
    fingerprint text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL,
    dismissed_at timestamptz,
    UNIQUE (reference, provider, kind, fingerprint)
);
CREATE INDEX payment_issues_by_payment ON payment_issues (payment_reference);
CREATE INDEX payment_issues_open ON payment_issues (created_at, id) WHERE dismissed_at IS NULL;
CREATE INDEX payment_issues_dismissed ON payment_issues (created_at, id) WHERE dismissed_at IS NOT NULL;

-- Earlier releases left a row here even after another event had recorded its payment.
INSERT INTO payment_issues (kind, provider, reference, payment_reference, amount, currency, created_at)
SELECT 'UNMATCHED_PAYMENT', provider, reference, reference, amount, currency, created_at
FROM unclaimed_payments AS kept
WHERE NOT EXISTS (SELECT FROM payments WHERE reference = kept.reference AND provider = kept.provider);
DROP TABLE unclaimed_payments;

INSERT INTO payment_issues (kind, provider, reference, payment_reference, amount, currency, created_at)
SELECT 'UNMATCHED_REFUND', provider, reference, payment_reference, amount, currency, created_at
FROM refunds WHERE payment_id IS NULL
UNION ALL
SELECT 'UNMATCHED_DISPUTE', provider, reference, payment_reference, amount, currency, created_at
FROM disputes WHERE payment_id IS NULL;

INSERT INTO payment_issues (kind, provider, reference, payment_reference, order_id, amount, currency, created_at)
SELECT 'FAILED_REFUND', failed.provider, failed.reference, payment_reference, order_id, failed.amount,
       failed.currency, greatest(failed.reported_at, failed.created_at)
FROM refunds AS failed JOIN payments ON payments.id = payment_id, LATERAL (
    SELECT coalesce(sum(amount::numeric), 0) AS in_all,
           coalesce(sum(amount::numeric) FILTER (WHERE issued_at >= failed.reported_at), 0) AS since
    FROM refunds WHERE payment_id = payments.id AND status <> 'FAILED' AND currency = payments.currency
) AS refunded
WHERE failed.status = 'FAILED' AND payments.status = 'PAID'
  AND refunded.since < failed.amount::numeric AND refunded.in_all < payments.amount::numeric;

-- An older order has long been shipped, at whatever price it had.
INSERT INTO payment_issues (kind, provider, reference, payment_reference, order_id, amount, currency, created_at)
SELECT 'STALE_ADJUSTMENTS', provider, reference, reference, order_id, amount, currency, received_at
FROM orders JOIN payments ON order_id = orders.id AND payments.status = 'PAID'
WHERE orders.status = 'PAID' AND ended_at > now() - interval '30 days' AND adjustments_stale;
