-- Fills the other tables of 0.2 that erasing reads, in step with the orders of books.sql. Those that
-- are pruned after a day or a week get a tenth as many rows.
INSERT INTO seckill_wins (seckill_id, customer_id, quantity, order_id)
SELECT seckill_id, customer_id, 1, id FROM orders WHERE seckill_id IS NOT NULL;
INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, entry_id, item, quantity, person, rank)
SELECT seckills.id, customers.id, gen_random_uuid(), gen_random_uuid(), 0, 1, email, sha256(uuid_send(customers.id))
FROM seckills, customers;
INSERT INTO seckill_waiters (seckill_id, claim_id, customer_id, item, position)
SELECT seckill_id, claim_id, customer_id, 0, 1 FROM seckill_entries TABLESAMPLE SYSTEM (10);
INSERT INTO order_timeline (order_id, at, event, detail) SELECT id, created_at, 'CREATED', '{"kind": "text", "text": "a detail"}' FROM orders;
INSERT INTO audit_log (via, actor, action, subject, detail) SELECT 'API_KEY', 'shop', 'ORDER_ADJUSTED', number, '{"kind": "total", "amount": "5.90", "currency": "USD"}' FROM orders;
INSERT INTO idempotency_keys (id, fingerprint, order_id) SELECT id, id, id FROM orders ORDER BY id DESC LIMIT 100000;
INSERT INTO carts (customer_id) SELECT id FROM customers;
INSERT INTO sessions (token_hash, customer_id, expires_at) SELECT id, id, now() + interval '1 day' FROM customers;
INSERT INTO guest_checkouts (customer_id, guest_id, cart_version, network) SELECT id, id, 1, '192.0.2.1' FROM customers;
INSERT INTO cart_merges (id, customer_id, guest_id, guest_version, guest_lines, mode, automatic, status, strategy, account_lines, steps)
SELECT id, id, id, 1, '[]', 'ASK', false, 'DECLINED', 'SUM', '[]', '[]' FROM customers;
