-- A product has the units that were put in, less those that were paid for.
WITH paid AS (
    SELECT sku, sum(quantity) AS units
    FROM order_lines JOIN orders ON id = order_id
    WHERE status = 'PAID' AND holds_stock GROUP BY sku
)
SELECT 'product ' || sku AS subject,
       format('%s units are on hand, but %s were supplied and %s sold', on_hand, supplied, coalesce(units, 0)) AS detail
FROM products LEFT JOIN paid USING (sku)
WHERE on_hand <> supplied - coalesce(units, 0)
ORDER BY sku
