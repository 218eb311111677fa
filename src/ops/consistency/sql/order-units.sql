-- An order's `units` is the sum of its lines' quantities.
SELECT 'order ' || id AS subject, format('it counts %s units, but its lines have %s', units, sum(quantity)) AS detail
FROM orders JOIN order_lines ON order_id = id
GROUP BY id HAVING units <> sum(quantity)
ORDER BY id
