-- The earliest time at which anybody reported the refund.
ALTER TABLE refunds ADD COLUMN issued_at timestamptz;
UPDATE refunds SET issued_at = least(reported_at, created_at);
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

-- A payment that the bank has taken back is no longer owed.
WITH returned AS (
    SELECT payment_id, amount, currency FROM disputes WHERE status = 'LOST'
    UNION ALL SELECT payment_id, amount, currency FROM refunds WHERE status = 'SUCCEEDED'
), settled AS (
    UPDATE payments SET status = 'REFUNDED' WHERE id IN (
        SELECT id FROM payments JOIN returned ON payment_id = id AND returned.currency = payments.currency
        WHERE status = 'REFUND_DUE' AND payments.amount::numeric > 0
        GROUP BY id HAVING sum(returned.amount::numeric) >= payments.amount::numeric
    )
    RETURNING order_id
)
UPDATE orders SET version = version + 1, updated_at = now() WHERE id IN (SELECT order_id FROM settled);
