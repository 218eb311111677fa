-- A payment that paid nothing is REFUNDED exactly when its refunds, its lost disputes and an admin's
-- mark cover it. A mark loses those of its refunds that have failed since, and a refund that was
-- issued after such a failure, or after an overturned verdict, counts on top of it.
SELECT coalesce('order ' || order_id, 'payment ' || id) AS subject,
       format('its payment %s of %s %s is %s, and %s has gone back', reference, amount, currency, status, returned) AS detail
FROM payments, LATERAL (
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
            SELECT coalesce(issued_at < mark_overturned_at, true) AND NOT EXISTS (
                SELECT FROM refunds AS failed
                WHERE payment_id = payments.id AND status = 'FAILED' AND reported_at > marked_refunded_at
                  AND (refund.issued_at, refund.created_at) > (failed.reported_at, failed.created_at)
            ) AS is_in_mark
        ) AS mark
        WHERE payment_id = payments.id
    ) AS refunds
) AS by_shop, LATERAL (
    SELECT refunded + coalesce(sum(amount::numeric), 0) AS returned
    FROM disputes WHERE payment_id = payments.id AND status = 'LOST' AND currency = payments.currency
) AS money_back
WHERE status IN ('REFUND_DUE', 'REFUNDED') AND amount::numeric > 0
  AND (status = 'REFUNDED') <> (returned >= amount::numeric)
ORDER BY id
