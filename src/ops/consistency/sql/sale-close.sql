-- A sale that has ended gives its unsold units back, once its draw is made.
SELECT 'seckill ' || id AS subject, 'it has ended, and its unsold units are still set aside' AS detail
FROM seckills
WHERE NOT closed AND (stopped OR ends_at <= now()) AND (sealed_at IS NULL OR drawn_at IS NOT NULL)
