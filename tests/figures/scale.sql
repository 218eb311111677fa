-- Adds the numbers $1 to $2: for each a product, and a customer with a cart and an order.
-- One order in a hundred is unpaid. The rest were paid over the last year.
WITH new AS (
    SELECT n, 'OLD-' || n AS sku, gen_random_uuid() AS customer, gen_random_uuid() AS id,
        n % 100 = 0 AS is_unpaid, now() - random() * interval '1 year' AS at
    FROM generate_series($1::integer, $2::integer) AS n
), products AS (
    INSERT INTO products (sku, name, price, active, on_hand, reserved, supplied)
    SELECT sku, 'Product ' || sku, 1000, true, 9 + is_unpaid::integer, is_unpaid::integer, 10 FROM new
), customers AS (
    INSERT INTO customers (id, issuer, subject) SELECT customer, '', 'old-' || n FROM new
), carts AS (
    INSERT INTO carts (customer_id, version, lines)
    SELECT customer, 1, jsonb_build_array(jsonb_build_object(
        'sku', sku, 'name', 'Product ' || sku, 'price', 1000, 'quantity', 1, 'selected', true, 'position', 0
    )) FROM new
), orders AS (
    INSERT INTO orders (
        id, customer_id, status, units, subtotal, total, shipping_address, attributes, created_at, expires_at, ended_at
    )
    SELECT id, customer, CASE WHEN is_unpaid THEN 'PENDING_PAYMENT' ELSE 'PAID' END, 1, 1000, 1000, 'null', '[]', at,
        CASE WHEN is_unpaid THEN now() + interval '1 day' ELSE at END, CASE WHEN NOT is_unpaid THEN at END
    FROM new
), timeline AS (
    INSERT INTO order_timeline (order_id, at, event, detail) SELECT id, at, 'CREATED', '{"kind": "text", "text": ""}' FROM new
), payments AS (
    INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
    SELECT id, 'manual', sku, id, id, '10.00', 'USD', 'PAID', at FROM new WHERE NOT is_unpaid
)
INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
SELECT id, 0, sku, 'Product ' || sku, 1, 1000 FROM new
