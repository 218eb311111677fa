-- Each customer's units of some products and groups, in their unpaid and paid checkouts since a time.
--
-- The row comparison and `OFFSET 0` leave the planner one way: to the customer's own orders by
-- `orders_by_customer`, and from each to its lines. During a rush its statistics lag, and it would
-- otherwise read everybody's recent orders for each customer.
SELECT customer_id, own.id AS order_id, created_at, sku,
       status = 'PENDING_PAYMENT' AND expires_at <= clock_timestamp() AS is_overdue,
       (SELECT product_group FROM products WHERE products.sku = ordered.sku) AS product_group,
       (CASE WHEN refunded.is_whole THEN 0 ELSE ordered.units - coalesce(refunded.units, 0) END)::integer AS quantity
FROM unnest($customers::uuid[]) AS buyer
CROSS JOIN LATERAL (
    SELECT id, customer_id, status, created_at, expires_at FROM orders
    WHERE customer_id = buyer AND (customer_id, created_at) >= (buyer, $since)
      AND status NOT IN ('EXPIRED', 'CANCELLED') AND seckill_id IS NULL
    OFFSET 0
) AS own
CROSS JOIN LATERAL (
    SELECT sku, sum(quantity) AS units FROM order_lines
    WHERE order_id = own.id
      AND sku = ANY ($skus::text[] || ARRAY(SELECT sku FROM products WHERE product_group = ANY ($groups)))
    GROUP BY sku
) AS ordered
CROSS JOIN LATERAL (
    -- `is_whole` is `PaymentHistory::is_fully_refunded`.
    SELECT sum(refunds.amount::numeric) FILTER (WHERE refunds.currency = payments.currency)
               >= nullif(max(payments.amount::numeric), 0) AS is_whole,
           sum((SELECT sum(line.quantity) FROM jsonb_to_recordset(lines) AS line (sku text, quantity integer)
                WHERE line.sku = ordered.sku)) AS units
    FROM payments JOIN refunds ON payment_id = payments.id
    WHERE payments.order_id = own.id AND flag IS NULL AND refunds.status = 'SUCCEEDED'
) AS refunded
