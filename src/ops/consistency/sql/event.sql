-- Each turn in an order's life has its event, each event is in the log once, and whatever waits to
-- be sent has a body. The last of the 30 days is left out, since pruning may have reached it.
WITH listed AS (
    SELECT event_id AS id, count(*) AS times
    FROM (SELECT event_id FROM event_positions UNION ALL SELECT event_id FROM unnumbered_events) AS entries
    GROUP BY event_id
)
SELECT 'order ' || order_id AS subject, format('its event order.%s is not kept', lower(event)) AS detail
FROM order_timeline AS turn, event_log
WHERE event IN ('CREATED', 'PAID', 'EXPIRED', 'CANCELLED', 'FULFILLED')
  AND at > greatest(began_at, now() - interval '29 days')
  AND NOT EXISTS (
      SELECT FROM events WHERE order_id = turn.order_id AND event_type = 'order.' || lower(turn.event)
  )
UNION ALL
SELECT 'event ' || id, format('it is in the log %s times', coalesce(times, 0))
FROM events LEFT JOIN listed USING (id)
WHERE times IS DISTINCT FROM 1
UNION ALL
SELECT 'event ' || wanted.id, 'it is in the log or waits to be sent, but is not kept'
FROM (
    SELECT id FROM listed
    UNION SELECT event_id FROM webhook_deliveries
    UNION SELECT event_id FROM outbox WHERE event_id IS NOT NULL
) AS wanted
WHERE NOT EXISTS (SELECT FROM events WHERE id = wanted.id)
ORDER BY subject
