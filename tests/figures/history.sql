-- Adds the orders numbered from $first to $last, spread over the last year, and all that goes with them.
-- The audit finds nothing wrong in the result.
--
-- A customer has four orders and a cart. Surnames are skewed as real ones are. Of a hundred orders, one
-- is unpaid, five have expired, one has yet to be sent, and one belongs to a sale that has ended.
BEGIN;

CREATE FUNCTION pg_temp.id_of(n integer) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN lpad(to_hex(n), 32, '0')::uuid;

-- This is the id that `Customer::external` gives to a JWT with this subject and no issuer.
CREATE FUNCTION pg_temp.customer_of(subject text) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN (
    SELECT encode(set_byte(set_byte(hash, 6, get_byte(hash, 6) & 15 | 128), 8, get_byte(hash, 8) & 63 | 128), 'hex')::uuid
    FROM substr(sha256(int8send(0) || int8send(length(subject)) || subject::bytea), 1, 16) AS hash
);

CREATE TEMPORARY TABLE people AS
SELECT n, pg_temp.customer_of('old-' || n) AS id, surname, lower(surname) || n || '@' || n % 3 || '.example' AS email,
       (ARRAY['Ann', 'Bo', 'Chidi', 'Dana', 'Émile', 'Fatma', 'Иван', '伟明'])[1 + n % 8] AS first_name
FROM generate_series(($first + 3) / 4, ($last + 3) / 4) AS n, LATERAL (
    SELECT CASE WHEN n % 11 = 0 THEN 'Wang' WHEN n % 101 = 0 THEN 'Smith'
                ELSE chr(65 + n % 26) || chr(97 + n / 26 % 26) || chr(97 + n / 676 % 26) || 'berg'
           END AS surname
) AS named;

CREATE TEMPORARY TABLE new AS
SELECT n, pg_temp.id_of(n) AS id, (n + 3) / 4 AS person, 'SKU-' || n % 97 AS sku,
       CASE WHEN n % 100 = 50 THEN 'PENDING_PAYMENT' WHEN n % 20 = 0 THEN 'EXPIRED' ELSE 'PAID' END AS status,
       CASE WHEN n % 100 = 1 THEN pg_temp.id_of(n / 1000) END AS sale, n % 100 = 7 AS is_due,
       now() - interval '1 year' * ($last - n) / ($last - $first) - interval '1 hour' AS at
FROM generate_series($first, $last) AS n;

INSERT INTO customers (id, email, issuer, subject) SELECT id, email, '', 'old-' || n FROM people;

INSERT INTO seckills (id, starts_at, ends_at, per_customer_limit, payment_window_seconds, closed, epoch, updated_at)
SELECT sale, min(at), max(at), 1, 600, true, sale, max(at) FROM new WHERE sale IS NOT NULL GROUP BY sale;

INSERT INTO seckill_items (seckill_id, item, sku, price, total, ordered, sold, currency)
SELECT sale, 0, 'SKU-99', 1000, count(*), count(*), count(*), 'USD' FROM new WHERE sale IS NOT NULL GROUP BY sale;

INSERT INTO seckill_wins (seckill_id, customer_id, quantity, order_id)
SELECT sale, people.id, 1, new.id FROM new JOIN people ON people.n = person WHERE sale IS NOT NULL;

INSERT INTO orders (
    id, customer_id, seckill_id, status, units, subtotal, total, shipping_address, attributes,
    created_at, expires_at, ended_at, tracks_parcels, fulfillment_status
)
SELECT new.id, people.id, sale, status, 1, 1000, 1000,
       jsonb_build_object(
           'name', first_name || ' ' || surname, 'lines', '["1 High Street"]'::jsonb, 'city', 'Berlin',
           'countryCode', 'DE', 'postalCode', (10000 + person % 8000)::text, 'phone', '+49 151 ' || 20000000 + person
       ),
       '[]', at, CASE status WHEN 'PENDING_PAYMENT' THEN now() + interval '1 day' ELSE at + interval '30 minutes' END,
       CASE WHEN status <> 'PENDING_PAYMENT' THEN at + interval '30 minutes' END, true,
       CASE WHEN status <> 'PAID' THEN 'NOT_DUE' WHEN is_due THEN 'DUE' ELSE 'FULFILLED' END
FROM new JOIN people ON people.n = person ORDER BY new.n;

-- Indexing the orders for the search takes longest, so the worker begins while the rest is written.
INSERT INTO unindexed_orders (order_id) SELECT id FROM new;
COMMIT;
BEGIN;

INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
SELECT id, 0, CASE WHEN sale IS NULL THEN sku ELSE 'SKU-99' END, 'A product', 1, 1000 FROM new;

-- These dates are before the event log began, so the audit expects no events for them.
INSERT INTO order_timeline (order_id, at, event)
SELECT id, at, event FROM new, unnest(ARRAY['CREATED', status]) AS event WHERE event <> 'PENDING_PAYMENT';

INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
SELECT id, 'manual', 'BANK-' || n, id, id, '10.00', 'USD', 'PAID', at FROM new WHERE status = 'PAID';

INSERT INTO fulfillments (order_id, position, reference, lines, tracking, took_all_due, earlier_refunds, created_at)
SELECT id, 0, 'box', '[{"position": 0, "quantity": 1}]', '{}', true, '[]', at
FROM new WHERE status = 'PAID' AND NOT is_due;

-- Enough was supplied for these orders, so what is available stays the same.
UPDATE products SET supplied = supplied + paid + unpaid, on_hand = on_hand + unpaid, reserved = reserved + unpaid
FROM (
    SELECT CASE WHEN sale IS NULL THEN sku ELSE 'SKU-99' END AS sku, count(*) FILTER (WHERE status = 'PAID') AS paid,
           count(*) FILTER (WHERE status = 'PENDING_PAYMENT') AS unpaid
    FROM new GROUP BY 1
) AS ordered
WHERE ordered.sku = products.sku;

INSERT INTO carts (customer_id, version, lines)
SELECT id, 1, jsonb_build_array(jsonb_build_object(
    'sku', 'SKU-1', 'name', 'Product SKU-1', 'price', 1000, 'quantity', 1, 'selected', false, 'position', 0
)) FROM people;

INSERT INTO cart_merges (
    id, customer_id, guest_id, guest_version, guest_lines, mode, automatic, status, strategy, account_lines, steps,
    created_at
)
SELECT id, id, id, 1, '[]', 'ASK', false, 'DECLINED', 'SUM', '[]', '[]', now() - interval '1 day'
FROM people WHERE n % 10 = 0;

WITH stored AS (
    INSERT INTO events (id, event_type, occurred_at, order_id, body)
    SELECT id, 'order.paid', at, id, (SELECT body FROM events WHERE event_type = 'order.paid' LIMIT 1)
    FROM new WHERE status = 'PAID' AND at > now() - interval '29 days'
    RETURNING id, event_type, occurred_at
)
INSERT INTO event_positions (position, event_id, event_type)
SELECT extract(epoch FROM occurred_at) * 1e6, id, event_type FROM stored;

INSERT INTO audit_log (at, via, actor, action, subject, detail)
SELECT created_at, 'API_KEY', 'shop', 'ORDER_ADJUSTED', number, '{"kind": "total", "amount": "10.00", "currency": "USD"}'
FROM orders WHERE id BETWEEN pg_temp.id_of($first) AND pg_temp.id_of($last) AND number % 10 = 0;

INSERT INTO discount_lists (name, codes, active) VALUES ('Mailing', $last / 10, true)
ON CONFLICT (name) DO UPDATE SET codes = excluded.codes;

INSERT INTO discount_codes (code, terms, list)
SELECT 'OLD-' || n, terms, 'Mailing' FROM discount_codes, generate_series(($first + 9) / 10, $last / 10) AS n
WHERE code = 'WELCOME';

-- Every customer has entered the open draw.
INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, entry_id, item, quantity)
SELECT '$draw', id, id, gen_random_uuid(), 0, 1 FROM people;

UPDATE seckill_items SET entry_count = entry_count + (SELECT count(*) FROM people) WHERE seckill_id = '$draw';

COMMIT;
