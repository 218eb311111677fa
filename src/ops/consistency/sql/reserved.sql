-- Units are reserved by unpaid orders and by open sales, and by nothing else.
WITH holds AS (
    SELECT sku, quantity AS units
    FROM order_lines JOIN orders ON id = order_id
    WHERE status = 'PENDING_PAYMENT' AND holds_stock
    UNION ALL
    SELECT sku, total - ordered + returned FROM seckill_items
    WHERE seckill_id IN (SELECT id FROM seckills WHERE NOT closed)
), held AS (
    SELECT sku, sum(units) AS units FROM holds GROUP BY sku
)
SELECT 'product ' || sku AS subject,
       format('%s of %s units are reserved, and unpaid orders and open sales hold %s', reserved, on_hand, coalesce(units, 0)) AS detail
FROM products LEFT JOIN held USING (sku)
WHERE reserved <> coalesce(units, 0) OR reserved > on_hand
ORDER BY sku
