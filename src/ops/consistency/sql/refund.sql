-- A payment's successful refunds, apart from those marked `excess`, are in its currency and add up
-- to no more than its amount.
SELECT coalesce('order ' || order_id, 'payment ' || payments.id) AS subject,
       format('its payment %s of %s %s is %s, and counts refunds of %s', payments.reference, payments.amount,
              payments.currency, payments.status, string_agg(refunds.amount || ' ' || refunds.currency, ' and ')) AS detail
FROM payments JOIN refunds ON payment_id = payments.id
WHERE refunds.status = 'SUCCEEDED' AND NOT excess
GROUP BY payments.id
HAVING sum(refunds.amount::numeric) > payments.amount::numeric
    OR bool_or(refunds.currency <> payments.currency)
ORDER BY payments.id
