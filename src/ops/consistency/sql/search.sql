-- The search index has the present address and emails of each order, unless the order is queued for
-- it. An erased customer's orders are not in it.
SELECT 'order ' || orders.id AS subject,
       CASE WHEN is_erased THEN 'its customer is erased, but a search still finds it by their data'
            ELSE 'the search index lacks its present address or email' END AS detail
FROM orders
JOIN (SELECT id, email, email IS NULL AND subject IS NULL AS is_erased FROM customers) AS customer
    ON customer.id = customer_id
LEFT JOIN order_search ON order_search.order_id = orders.id
LEFT JOIN (SELECT DISTINCT order_id FROM unindexed_orders) AS queued ON queued.order_id = orders.id
WHERE CASE WHEN is_erased THEN source_hash IS NOT NULL
           ELSE queued.order_id IS NULL AND source_hash IS DISTINCT FROM
                hashtextextended(concat(shipping_address, email, ' ', guest_email), 0) END
ORDER BY 1
