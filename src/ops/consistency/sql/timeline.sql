-- An order's timeline is a path through the table of transitions, and leads to its status.
WITH paths AS (
    SELECT order_id AS id, string_agg(event, ', ' ORDER BY id) AS path
    FROM order_timeline
    WHERE event IN ('CREATED', 'PAID', 'EXPIRED', 'CANCELLED') GROUP BY order_id
)
SELECT 'order ' || id AS subject, format('it is %s, but its timeline reads: %s', status, coalesce(path, 'nothing')) AS detail
FROM orders LEFT JOIN paths USING (id)
WHERE (status, coalesce(path, '')) NOT IN (
    ('PENDING_PAYMENT', 'CREATED'),
    ('PAID', 'CREATED, PAID'),
    ('PAID', 'CREATED, EXPIRED, PAID'),
    ('EXPIRED', 'CREATED, EXPIRED'),
    ('CANCELLED', 'CREATED, CANCELLED')
)
ORDER BY id
