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

-- A refund makes up for earlier failures, the latest first, and each part of it counts once. So a
-- failure is still owed if it raises the shortfall: the failures from it onwards, less the refunds
-- that followed it. A refund that failed too counts, since it is listed in place of the earlier one.
WITH failures AS (
    SELECT failed.*, sum(amount::numeric) OVER latest_first - (
        SELECT coalesce(sum(amount::numeric), 0) FROM refunds
        WHERE payment_id = failed.payment_id AND currency = failed.currency
          AND (issued_at, created_at) > (failed.reported_at, failed.created_at)
    ) AS shortfall
    FROM refunds AS failed WHERE status = 'FAILED'
    WINDOW latest_first AS (PARTITION BY payment_id, currency ORDER BY reported_at DESC, created_at DESC, id)
), compared AS (
    SELECT *, shortfall > greatest(0, max(shortfall) OVER later_failures) AS is_owed FROM failures
    WINDOW later_failures AS (
        PARTITION BY payment_id, currency ORDER BY reported_at DESC, created_at DESC, id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
INSERT INTO payment_issues (kind, provider, reference, payment_reference, order_id, amount, currency, created_at)
SELECT 'FAILED_REFUND', failed.provider, failed.reference, payment_reference, order_id, failed.amount,
       failed.currency, greatest(failed.reported_at, failed.created_at)
FROM compared AS failed JOIN payments ON payments.id = payment_id
WHERE is_owed AND payments.status = 'PAID' AND payments.amount::numeric > (
    SELECT coalesce(sum(amount::numeric), 0) FROM (
        SELECT amount, currency FROM refunds WHERE payment_id = payments.id AND status <> 'FAILED'
        UNION ALL SELECT amount, currency FROM disputes WHERE payment_id = payments.id AND status = 'LOST'
    ) AS returned
    WHERE currency = payments.currency
);

-- An older order has long been shipped, at whatever price it had.
INSERT INTO payment_issues (kind, provider, reference, payment_reference, order_id, amount, currency, created_at)
SELECT 'STALE_ADJUSTMENTS', provider, reference, reference, order_id, amount, currency, received_at
FROM orders JOIN payments ON order_id = orders.id AND payments.status = 'PAID'
WHERE orders.status = 'PAID' AND ended_at > now() - interval '30 days' AND adjustments_stale;
