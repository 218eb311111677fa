-- A draw is sealed and made on time, its winners get their orders, and no unit lies idle while an
-- entrant waits.
SELECT 'seckill ' || id AS subject,
       CASE WHEN drawn_at IS NOT NULL THEN format('entrants for %s have not been given their units', sku)
            WHEN beacon_round IS NOT NULL AND sealed_at IS NULL THEN 'its list is due, and has not been sealed'
            ELSE 'its draw is due, and has not been made'
       END AS detail
FROM seckills JOIN seckill_items ON seckill_id = id,
     LATERAL (SELECT NOT (paused OR stopped OR closed) AND now() BETWEEN starts_at AND ends_at AS is_open) AS clock,
     LATERAL (SELECT CASE WHEN beacon_round IS NULL THEN is_open
                          WHEN sealed_at IS NOT NULL THEN beacon_due_at <= now()
                          -- A sale that was called off ends at its start.
                          ELSE starts_at <= now() AND starts_at < ends_at
                     END AS is_due) AS step
WHERE seed IS NOT NULL AND (
    -- A draw that is overdue is reported once, under its first item.
    (is_due AND drawn_at IS NULL AND item = 0)
    OR (owed_to_winners > 0 AND orders_released_at IS NOT NULL)
    OR (is_open AND entrants_waiting > 0 AND total > ordered - returned)
)
