-- A code's held and used counts are its unpaid and paid orders, and only a code gives a discount.
WITH counted AS (
    SELECT discount_code COLLATE "C" AS code,
           count(*) FILTER (WHERE status = 'PENDING_PAYMENT') AS unpaid,
           count(*) FILTER (WHERE status = 'PAID') AS paid
    FROM orders WHERE discount_code IS NOT NULL GROUP BY 1
)
SELECT 'code ' || code AS subject,
       CASE WHEN held IS NULL THEN 'orders have it, and it does not exist'
            ELSE format('%s uses are held and %s used, and it has %s unpaid and %s paid orders',
                        held, used, coalesce(unpaid, 0), coalesce(paid, 0))
       END AS detail
FROM discount_codes FULL JOIN counted USING (code)
WHERE (held, used) IS DISTINCT FROM (coalesce(unpaid, 0)::integer, coalesce(paid, 0)::integer)
UNION ALL
SELECT 'order ' || id, 'it has a discount and no code' FROM orders
WHERE discount <> 0 AND discount_code IS NULL
ORDER BY subject
