-- $1 orders of one line each, spread evenly over the last year, in the tables of either release.
-- A customer has ten. Of a hundred, one belongs to one of ten sales, and five have expired.
INSERT INTO products (sku, name, price, active, on_hand, supplied)
SELECT sku, sku, 100, true, 5000, 5000
FROM generate_series(0, 999) AS n, concat('P-', lpad(n::text, 4, '0')) AS sku;

INSERT INTO seckills (
    id, sku, price, starts_at, ends_at, per_customer_limit, payment_window_seconds, closed, total, epoch, updated_at
)
SELECT id, 'P-0000', 100, at, at, 1, 60, true, 1000, id, at
FROM (SELECT lpad(to_hex(n), 32, '0')::uuid, now() - interval '1 day' FROM generate_series(0, 9) AS n) AS sale (id, at);

WITH new AS (
    SELECT n, lpad(to_hex(n), 32, '0')::uuid AS id, lpad(to_hex(n % ($1 / 10)), 32, '0')::uuid AS customer,
           CASE WHEN n % 100 = 1 THEN lpad(to_hex(n * 10 / $1), 32, '0')::uuid END AS sale,
           'P-' || lpad((n % 1000)::text, 4, '0') AS sku, n % 20 <> 0 AS is_paid,
           now() - interval '1 year' * (1 - n::float / $1) - interval '30 minutes' AS at
    FROM generate_series(1, $1::integer) AS n
), customers AS (
    INSERT INTO customers (id, email, issuer, subject)
    SELECT customer, n || '@example.com', '', 'old-' || n FROM new WHERE n <= $1 / 10
), orders AS (
    INSERT INTO orders (
        id, customer_id, seckill_id, status, units, subtotal, adjustments, total, shipping_address, attributes,
        created_at, expires_at, ended_at
    )
    SELECT id, customer, sale, CASE WHEN is_paid THEN 'PAID' ELSE 'EXPIRED' END, 1, 100,
           '[{"label": "Shipping", "amount": 490}]', 590,
           '{"name": "A Shopper", "lines": ["1 High Street"], "city": "Leeds", "countryCode": "GB"}', '[]',
           at, at + interval '30 minutes', at + interval '1 minute' * CASE WHEN is_paid THEN n % 30 ELSE 30 END
    FROM new
), payments AS (
    INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
    SELECT id, 'manual', id, id, id, '5.90', 'USD', 'PAID', at + interval '1 minute' * (n % 30) FROM new WHERE is_paid
)
INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price) SELECT id, 0, sku, sku, 1, 100 FROM new
