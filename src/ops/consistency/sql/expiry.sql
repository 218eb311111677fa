-- No order holds stock past its deadline.
SELECT 'order ' || id AS subject, 'it is past its deadline, and still holds its stock' AS detail
FROM orders
WHERE status = 'PENDING_PAYMENT' AND expires_at <= now()
