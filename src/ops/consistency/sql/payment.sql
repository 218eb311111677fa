-- A paid order has exactly one PAID payment, which equals its total in its currency. Other orders
-- have none.
WITH kept AS (
    SELECT order_id AS id, string_agg(amount || ' ' || currency, ' and ' ORDER BY received_at) AS money,
           count(*) AS payments, min(currency) AS currency,
           -- A payment that pays an order is stored with exactly its currency's decimals.
           sum(replace(amount, '.', '')::numeric) AS minor_units
    FROM payments WHERE status = 'PAID' GROUP BY order_id
)
SELECT 'order ' || id AS subject,
       format('it is %s with a total of %s minor units of %s, but was paid %s',
              status, total, orders.currency, coalesce(money, 'nothing')) AS detail
FROM orders LEFT JOIN kept USING (id)
WHERE CASE status
    WHEN 'PAID' THEN (payments, minor_units, kept.currency) IS DISTINCT FROM (1, total, orders.currency)
    ELSE payments IS NOT NULL
END
ORDER BY id
