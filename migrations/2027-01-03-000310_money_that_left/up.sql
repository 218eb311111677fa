-- The earliest time at which anybody reported the refund. The epoch stands for an undated report.
ALTER TABLE refunds ADD COLUMN issued_at timestamptz;
UPDATE refunds SET issued_at = least(nullif(reported_at, 'epoch'), created_at);
ALTER TABLE refunds ALTER COLUMN issued_at SET NOT NULL;

-- When Rushcart heard of the dispute's present status.
ALTER TABLE disputes ADD COLUMN changed_at timestamptz;
UPDATE disputes SET changed_at = greatest(reported_at, created_at);
ALTER TABLE disputes ALTER COLUMN changed_at SET NOT NULL;
CREATE INDEX disputes_lost ON disputes (changed_at, reference) WHERE status = 'LOST';

-- How much of the payment an admin's mark says was refunded: all that no dispute had taken by then.
ALTER TABLE payments ADD COLUMN marked_amount text;
UPDATE payments SET marked_amount = greatest(0, amount::numeric - (
    SELECT coalesce(sum(disputes.amount::numeric), 0) FROM disputes
    WHERE payment_id = payments.id AND disputes.status = 'LOST'
      AND disputes.currency = payments.currency AND changed_at <= marked_refunded_at
))
WHERE status IN ('REFUND_DUE', 'REFUNDED') AND marked_refunded_at IS NOT NULL;
CREATE INDEX payments_marked ON payments (marked_refunded_at, id) WHERE marked_refunded_at IS NOT NULL;

-- When a verdict was first overturned that had taken money by the time of that mark.
ALTER TABLE payments ADD COLUMN mark_overturned_at timestamptz;

-- A payment is no longer owed if its refunds, its lost disputes and what is left of its mark cover it.
WITH settled AS (
    UPDATE payments SET status = 'REFUNDED' WHERE id IN (
        SELECT id FROM payments, LATERAL (
            SELECT coalesce(sum(amount) FILTER (WHERE is_returned), 0)
                   + CASE WHEN bool_or(is_undone AND is_foreign) THEN 0 ELSE greatest(0,
                         payments.marked_amount::numeric
                         - coalesce(sum(amount) FILTER (WHERE is_undone OR (is_returned AND is_in_mark)), 0)
                     ) END AS refunded
            FROM (
                SELECT amount::numeric, is_in_mark, currency <> payments.currency AS is_foreign,
                       status = 'SUCCEEDED' AND currency = payments.currency AS is_returned,
                       status = 'FAILED' AND reported_at > marked_refunded_at AND is_in_mark AS is_undone
                FROM refunds AS refund, LATERAL (
                    SELECT NOT EXISTS (
                        SELECT FROM refunds AS failed
                        WHERE payment_id = payments.id AND status = 'FAILED' AND reported_at > marked_refunded_at
                          AND (refund.issued_at, refund.created_at) > (failed.reported_at, failed.created_at)
                    ) AS is_in_mark
                ) AS mark
                WHERE payment_id = payments.id
            ) AS refunds
        ) AS by_shop, LATERAL (
            SELECT coalesce(sum(amount::numeric), 0) AS charged_back FROM disputes
            WHERE payment_id = payments.id AND status = 'LOST' AND currency = payments.currency
        ) AS by_bank
        WHERE status = 'REFUND_DUE' AND amount::numeric > 0 AND refunded + charged_back >= amount::numeric
    )
    RETURNING order_id
)
UPDATE orders SET version = version + 1, updated_at = now() WHERE id IN (SELECT order_id FROM settled);
