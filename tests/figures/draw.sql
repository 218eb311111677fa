-- Enters $2 new customers in the draw $1, spread evenly over its items, as `seckillEnter` would.
-- The items' counts of entries are left to the caller.
WITH new AS (
    SELECT n, lpad(to_hex(n), 32, '0')::uuid AS customer, gen_random_uuid() AS entry
    FROM generate_series(1, $2::integer) AS n
), customers AS (
    INSERT INTO customers (id, issuer, subject) SELECT customer, '', 'entrant-' || n FROM new
)
INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, entry_id, item, quantity)
SELECT id, customer, gen_random_uuid(), entry, n % (SELECT count(*) FROM seckill_items), 1
FROM new, seckills WHERE id = $1::text::uuid
