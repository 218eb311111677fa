-- A product's stock is at most its last stock count, plus later adjustments, less later sales. It
-- may be lower: a payment that commits just after the count is recorded is subtracted even if its
-- timestamp is earlier than the count's.
WITH changes AS (
    SELECT sku, ended_at AS at, -quantity AS units
    FROM orders JOIN order_lines ON order_id = id WHERE status = 'PAID' AND holds_stock
    UNION ALL
    SELECT sku, at, units FROM stock_adjustments
), allowed AS (
    SELECT stock_counts.sku, stock_counts.quantity + coalesce(sum(units), 0) AS units
    FROM stock_counts LEFT JOIN changes ON changes.sku = stock_counts.sku AND at > as_of
    GROUP BY stock_counts.sku
)
SELECT 'product ' || sku AS subject,
       format('%s units are on hand and %s short, but its last count leaves only %s', on_hand, shortfall, units) AS detail
FROM products JOIN allowed USING (sku)
WHERE on_hand - shortfall > units
ORDER BY sku
