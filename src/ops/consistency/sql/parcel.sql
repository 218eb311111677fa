-- Parcels hold only units that were paid for, and none of them twice.
WITH sent AS (
    SELECT order_id, line.position, sum(line.quantity) AS units
    FROM fulfillments, jsonb_to_recordset(lines) AS line (position integer, quantity integer)
    GROUP BY order_id, line.position
)
SELECT 'order ' || order_id AS subject,
       format('its parcels hold %s units of its line %s, but %s were paid for', sent.units, position, paid.units) AS detail
FROM sent LEFT JOIN order_lines USING (order_id, position) JOIN orders ON id = order_id,
    LATERAL (SELECT CASE WHEN status = 'PAID' THEN coalesce(quantity, 0) ELSE 0 END AS units) AS paid
WHERE sent.units > paid.units
ORDER BY order_id, position
