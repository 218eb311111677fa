-- Each seckill item's counters match its orders, and those orders do not exceed the item's stock.
WITH units AS (
    SELECT seckill_id, sku, sum(quantity) AS ordered,
           sum(quantity) FILTER (WHERE status IN ('EXPIRED', 'CANCELLED')) AS returned,
           sum(quantity) FILTER (WHERE status = 'PAID') AS sold
    FROM orders JOIN order_lines ON id = order_id
    WHERE seckill_id IS NOT NULL GROUP BY seckill_id, sku
), compared AS (
    SELECT seckill_id, sku, total, (item.ordered, item.returned, item.sold) AS counted,
           coalesce(units.ordered, 0) AS ordered, coalesce(units.returned, 0) AS returned, coalesce(units.sold, 0) AS sold
    FROM seckill_items AS item FULL JOIN units USING (seckill_id, sku)
)
SELECT 'seckill ' || seckill_id AS subject,
       format('of its %s units of %s it counts %s as ordered, returned and sold, and its orders have %s',
              total, sku, counted, (ordered, returned, sold)) AS detail
FROM compared
WHERE counted::text <> (ordered, returned, sold)::text OR ordered - returned > total
ORDER BY subject, detail
