-- No customer has more units in unpaid and paid checkouts than a product's limit allows.
--
-- A customer can rightly be past a limit, so this counts only lines that were all checked against
-- each other: those of products in the group whose limit is at least as strict, ordered since that
-- limit last changed. It leaves out claimed orders, orders with a refund, which may have failed
-- since, and erased customers, who may have been several.
WITH limited AS (
    SELECT sku, max_per_customer, limit_from, limit_changed_at,
           coalesce('group ' || product_group, 'product ' || sku) AS article
    FROM products WHERE max_per_customer IS NOT NULL
), limits AS (
    SELECT DISTINCT article, max_per_customer, limit_from FROM limited
)
SELECT 'customer ' || customer_id AS subject,
       format('they have %s units of the %s, whose limit is %s, in the orders %s', sum(quantity), article,
              limits.max_per_customer, string_agg(DISTINCT orders.id::text, ' and ')) AS detail
FROM limits
JOIN limited USING (article)
JOIN order_lines USING (sku)
JOIN orders ON orders.id = order_id
JOIN customers ON customers.id = customer_id
WHERE limited.max_per_customer <= limits.max_per_customer AND limited.limit_from <= limits.limit_from
  AND orders.created_at >= limits.limit_from AND orders.created_at > limit_changed_at
  AND (status = 'PAID' OR status = 'PENDING_PAYMENT' AND expires_at > clock_timestamp())
  AND seckill_id IS NULL AND claimed_from IS NULL AND (email IS NOT NULL OR subject IS NOT NULL)
  AND NOT EXISTS (SELECT FROM payments JOIN refunds ON payment_id = payments.id WHERE payments.order_id = orders.id)
GROUP BY customer_id, article, limits.max_per_customer, limits.limit_from
HAVING sum(quantity) > limits.max_per_customer
ORDER BY customer_id, detail
