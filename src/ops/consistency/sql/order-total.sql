-- An order has lines, which add up to its subtotal and to its discount, and none of which is
-- discounted below zero. Its total is the subtotal, less the discount, plus the adjustments that are
-- not already included in the prices.
WITH lines AS (
    SELECT order_id AS id, sum(quantity::numeric * unit_price) AS amount, sum(discount) AS discount,
           bool_and(discount BETWEEN 0 AND quantity::numeric * unit_price) AS discounts_fit
    FROM order_lines GROUP BY order_id
)
SELECT 'order ' || id AS subject,
       format('in minor units, its subtotal is %s, its discount %s and its total %s, but its lines come to %s, their discounts to %s and its adjustments to %s%s',
              subtotal, orders.discount, total, coalesce(lines.amount::text, 'nothing'), coalesce(lines.discount, 0),
              adjusted.amount, CASE WHEN NOT discounts_fit THEN ', and a line''s discount does not fit that line' END) AS detail
FROM orders LEFT JOIN lines USING (id), LATERAL (
    SELECT coalesce(sum((adjustment -> 'amount')::numeric), 0) AS amount
    FROM jsonb_array_elements(CASE WHEN jsonb_typeof(adjustments) = 'array' THEN adjustments END) AS adjustment
    WHERE jsonb_typeof(adjustment -> 'amount') = 'number' AND NOT adjustment @> '{"included": true}'
) AS adjusted
WHERE subtotal IS DISTINCT FROM lines.amount OR orders.discount <> lines.discount OR NOT discounts_fit
   OR total <> subtotal - orders.discount + adjusted.amount
ORDER BY id
