-- A draw is made on time, its winners get their orders, and no unit lies idle while an entrant
-- waits.
SELECT 'seckill ' || id AS subject,
       CASE WHEN drawn_at IS NULL THEN 'its draw is due, and has not been made'
            ELSE format('entrants for %s have not been given their units', sku)
       END AS detail
FROM seckills JOIN seckill_items ON seckill_id = id,
     LATERAL (SELECT NOT (paused OR stopped OR closed) AND now() BETWEEN starts_at AND ends_at AS is_open) AS clock
WHERE seed IS NOT NULL AND (
    -- A draw that is overdue is reported once, under its first item.
    (is_open AND drawn_at IS NULL AND item = 0)
    OR owed_to_winners > 0
    OR (is_open AND entrants_waiting > 0 AND total > ordered - returned)
)
