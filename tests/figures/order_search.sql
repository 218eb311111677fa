-- $1 guests' orders over the last year, in the tables of a release. Surnames are skewed as real ones
-- are: a tenth of the orders are for Wang, one in a hundred for Smith, one in three hundred for
-- Novak, one in four hundred for Okafor, and the rest share 17,576 others. The oldest 10,000 are for
-- one wholesaler, who paid them all. Of a hundred orders, one belongs to a sale, and five have
-- expired.
SELECT setseed(0.29);

INSERT INTO products (sku, name, price, active, on_hand, supplied) VALUES ('MUG', 'Mug', 100, true, 0, 0);
INSERT INTO seckills (
    id, sku, price, starts_at, ends_at, per_customer_limit, payment_window_seconds, closed, total, epoch, updated_at
)
SELECT id, 'MUG', 100, at, at, 1, 60, true, 1000, id, at
FROM (SELECT lpad('1', 32, '0')::uuid, now() - interval '1 day') AS sale (id, at);

WITH drawn AS MATERIALIZED (
    SELECT n, lpad(to_hex(n), 32, '0')::uuid AS id, random() AS share, (random() * 17575)::integer AS other,
           (ARRAY['Ann', 'Bo', 'Chidi', 'Dana', 'Émile', 'Fatma', 'Иван', '伟明'])[1 + n % 8] AS first_name,
           (ARRAY['gmail.example', 'post.example', 'mail.example'])[1 + n % 3] AS domain,
           n <= 10000 OR random() > 0.05 AS is_paid, random() < 0.01 AS is_of_sale,
           now() - interval '1 year' * (1 - n::float / $1) - interval '30 minutes' AS at
    FROM generate_series(1, $1::integer) AS n
), new AS (
    SELECT *, CASE
        WHEN n <= 10000 THEN 'Wholesale'
        WHEN share < 0.1 THEN 'Wang'
        WHEN share < 0.11 THEN 'Smith'
        WHEN share < 0.1133 THEN 'Novak'
        WHEN share < 0.1158 THEN 'Okafor'
        ELSE chr(65 + other % 26) || chr(97 + other / 26 % 26) || chr(97 + other / 676) || 'berg'
    END AS surname
    FROM drawn
), customers AS (
    INSERT INTO customers (id, email) SELECT id, lower(surname) || n || '@' || domain FROM new
), orders AS (
    INSERT INTO orders (
        id, customer_id, seckill_id, status, units, subtotal, total, shipping_address, attributes,
        created_at, expires_at, ended_at
    )
    SELECT id, id, CASE WHEN is_of_sale THEN lpad('1', 32, '0')::uuid END,
           CASE WHEN is_paid THEN 'PAID' ELSE 'EXPIRED' END, 1, 100, 100,
           jsonb_build_object(
               'name', first_name || ' ' || surname, 'lines', '["1 High Street"]'::jsonb, 'city', 'Berlin',
               'countryCode', 'DE', 'postalCode', (10000 + n % 8000)::text, 'phone', '+49 151 ' || 20000000 + n
           ),
           '[]', at, at + interval '30 minutes', at + interval '10 minutes'
    FROM new
), payments AS (
    INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
    SELECT id, 'manual', 'BANK-' || n, id, id, '1.00', 'USD', 'PAID', at FROM new WHERE is_paid
)
INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price) SELECT id, 0, 'MUG', 'Mug', 1, 100 FROM new
