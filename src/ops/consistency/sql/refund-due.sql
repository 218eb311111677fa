-- A payment that paid nothing is REFUNDED exactly when its refunds, its lost disputes and an admin's
-- mark cover it. A mark counts unless a refund has failed since.
SELECT coalesce('order ' || order_id, 'payment ' || id) AS subject,
       format('its payment %s of %s %s is %s, and %s has gone back', reference, amount, currency, status, returned) AS detail
FROM payments, LATERAL (
    SELECT coalesce(sum(amount::numeric) FILTER (WHERE status = 'SUCCEEDED' AND currency = payments.currency), 0) AS refunded,
           max(reported_at) FILTER (WHERE status = 'FAILED') AS last_failure
    FROM refunds WHERE payment_id = payments.id
) AS refunds, LATERAL (
    SELECT greatest(refunded, CASE WHEN last_failure > marked_refunded_at THEN 0 ELSE marked_amount::numeric END)
           + coalesce(sum(amount::numeric), 0) AS returned
    FROM disputes WHERE payment_id = payments.id AND status = 'LOST' AND currency = payments.currency
) AS money_back
WHERE status IN ('REFUND_DUE', 'REFUNDED') AND amount::numeric > 0
  AND (status = 'REFUNDED') <> (returned >= amount::numeric)
ORDER BY id
