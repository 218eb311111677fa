-- An order has lines, which add up to its subtotal. Its total is the subtotal plus the adjustments
-- that are not already included in the prices.
WITH lines AS (
    SELECT order_id AS id, sum(quantity::numeric * unit_price) AS amount FROM order_lines GROUP BY order_id
)
SELECT 'order ' || id AS subject,
       format('in minor units, its subtotal is %s and its total %s, but its lines come to %s and its adjustments to %s',
              subtotal, total, coalesce(lines.amount::text, 'nothing'), adjusted.amount) AS detail
FROM orders LEFT JOIN lines USING (id), LATERAL (
    SELECT coalesce(sum((adjustment -> 'amount')::numeric), 0) AS amount
    FROM jsonb_array_elements(CASE WHEN jsonb_typeof(adjustments) = 'array' THEN adjustments END) AS adjustment
    WHERE jsonb_typeof(adjustment -> 'amount') = 'number' AND NOT adjustment @> '{"included": true}'
) AS adjusted
WHERE subtotal IS DISTINCT FROM lines.amount OR total <> subtotal + adjusted.amount
ORDER BY id
