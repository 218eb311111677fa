-- A guest's customer row has exactly one order, which is not from a seckill. This matters because a
-- guest's order token gives access to every order of that customer row.
SELECT 'customer ' || customers.id AS subject,
       format('this guest has %s orders, %s of them from a sale', count(orders.id), count(seckill_id)) AS detail
FROM customers LEFT JOIN orders ON customer_id = customers.id
WHERE email IS NOT NULL AND password_hash IS NULL AND subject IS NULL
GROUP BY customers.id HAVING count(orders.id) <> 1 OR count(seckill_id) > 0
ORDER BY customers.id
