-- Enters $2 new customers for the first item of the draw $1, each with an address and a card.
-- The item's count of entries is left to the caller.
WITH new AS (
    SELECT n, lpad(to_hex(n), 32, '0')::uuid AS id FROM generate_series(1, $2::integer) AS n
), customers AS (
    INSERT INTO customers (id, issuer, subject, email)
    SELECT id, '', 'entrant-' || n, 'entrant-' || n || '@example.com' FROM new
)
INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, entry_id, item, quantity, details)
SELECT $1::text::uuid, id, id, gen_random_uuid(), 0, 1, format(
    '{"shippingAddress": {"name": "Entrant %s", "lines": ["1 High St"], "city": "Leeds", "countryCode": "GB"},
      "attributes": [{"key": "card", "value": "cs_%s"}]}', n, id)::jsonb
FROM new
