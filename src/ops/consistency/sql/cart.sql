-- A customer's cart has one line for each SKU and set of attributes, whatever their order, and from
-- 1 to 999 units of each SKU.
SELECT 'cart of customer ' || customer_id AS subject,
       format('it has %s units of %s in %s lines, of which %s differ', units, sku, lines_of_sku, different) AS detail
FROM carts, LATERAL (
    SELECT sku, sum(quantity) AS units, min(quantity) AS fewest, count(*) AS lines_of_sku,
           count(DISTINCT coalesce(by_key, '{}')) AS different
    FROM jsonb_to_recordset(lines) AS line (sku text, quantity integer, attributes jsonb),
    LATERAL (
        SELECT jsonb_object_agg(key, value) AS by_key
        FROM jsonb_to_recordset(attributes) AS attribute (key text, value text)
    ) AS normalized
    GROUP BY sku
) AS of_sku
WHERE fewest < 1 OR units > 999 OR different < lines_of_sku
ORDER BY customer_id, sku
