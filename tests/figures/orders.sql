-- Adds $2 customers, each with an unpaid order for one unit of the product $1. Returns the orders.
-- They have no events, so their timelines are dated before the time for which the audit expects any.
WITH new AS (
    SELECT gen_random_uuid() AS customer, gen_random_uuid() AS id FROM generate_series(1, $2::integer)
), stock AS (
    UPDATE products SET reserved = reserved + $2, version = version + 1 WHERE sku = $1
), customers AS (
    INSERT INTO customers (id, issuer, subject) SELECT customer, '', customer FROM new
), orders AS (
    INSERT INTO orders (
        id, customer_id, status, units, subtotal, total, shipping_address, attributes, created_at, expires_at
    )
    SELECT id, customer, 'PENDING_PAYMENT', 1, 1000, 1000, 'null', '[]', now(), now() + interval '30 minutes' FROM new
), timeline AS (
    INSERT INTO order_timeline (order_id, at, event, detail) SELECT id, now() - interval '30 days', 'CREATED', '{"kind": "text", "text": ""}' FROM new
)
INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
SELECT id, 0, $1, 'Product ' || $1, 1, 1000 FROM new
RETURNING order_id::text
