-- Gives the only customer 20,000 cancelled orders, each for one MUG and with an address.
WITH new AS (
    INSERT INTO orders (
        id, customer_id, status, units, subtotal, total, shipping_address, attributes, created_at, expires_at, ended_at
    )
    SELECT gen_random_uuid(), id, 'CANCELLED', 1, 950, 950,
           '{"name": "A Shopper", "lines": ["1 High Street"], "city": "Leeds", "countryCode": "GB"}', '[]',
           now(), now(), now()
    FROM customers, generate_series(1, 20000)
    RETURNING id
), timeline AS (
    INSERT INTO order_timeline (order_id, at, event)
    SELECT id, now(), event FROM new, unnest(ARRAY['CREATED', 'CANCELLED']) AS event
)
INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
SELECT id, 0, 'MUG', 'Product MUG', 1, 950 FROM new
