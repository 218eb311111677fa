-- An order's refunds restock no more units of a product than the order took from its stock.
-- Units that a refund took over from a failed one moved no stock a second time.
WITH restocked AS (
    SELECT order_id, line.sku, sum(line.quantity - coalesce(line.restocked_earlier, 0)) AS units
    FROM refunds JOIN payments ON payments.id = payment_id,
        jsonb_to_recordset(lines) AS line (sku text, quantity integer, restocked boolean, restocked_earlier integer)
    WHERE line.restocked GROUP BY order_id, line.sku
)
SELECT 'order ' || coalesce(order_id::text, 'unknown') AS subject,
       format('%s units of %s were restocked, but it was sold %s', restocked.units, sku, sold.units) AS detail
FROM restocked, LATERAL (
    SELECT coalesce(sum(quantity), 0) AS units
    FROM order_lines JOIN orders ON id = order_lines.order_id
    WHERE id = restocked.order_id AND order_lines.sku = restocked.sku AND status = 'PAID' AND holds_stock
) AS sold
WHERE restocked.units > sold.units
ORDER BY order_id, sku
