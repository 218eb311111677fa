-- A guest's customer row has exactly one order, which is not from a seckill. This matters because a
-- guest's order token gives access to every order of that customer row. A claimed order belongs to
-- an account, and its guest's row is gone, so that the token no longer works.
SELECT 'customer ' || customers.id AS subject,
       format('this guest has %s orders, %s of them from a sale', count(orders.id), count(seckill_id)) AS detail
FROM customers LEFT JOIN orders ON customer_id = customers.id
WHERE email IS NOT NULL AND password_hash IS NULL AND subject IS NULL
GROUP BY customers.id HAVING count(orders.id) <> 1 OR count(seckill_id) > 0
UNION ALL
SELECT 'order ' || orders.id, 'it was claimed, but its guest still exists, it has lost its email, or it is no account''s'
FROM orders JOIN customers ON customers.id = customer_id
WHERE claimed_from IS NOT NULL AND (
    guest_email IS NULL OR (password_hash IS NULL AND subject IS NULL)
    OR EXISTS (SELECT FROM customers AS guest WHERE guest.id = claimed_from)
)
ORDER BY 1
