-- Nobody who was disqualified from a draw has an entry, a win or a place on the waitlist in that
-- sale, under the same account or as the same person. The sale's count of them is right.
WITH tickets AS NOT MATERIALIZED (
    SELECT seckill_id, customer_id, person, 'an entry' AS kind FROM seckill_entries
    UNION ALL SELECT seckill_id, customer_id, person, 'won' FROM seckill_wins
    UNION ALL SELECT seckill_id, customer_id, person, 'a place on the waitlist' FROM seckill_waiters
), returners AS (
    SELECT seckill_id, entry_id, kind FROM seckill_disqualifications JOIN tickets USING (seckill_id, customer_id)
    UNION SELECT seckill_id, entry_id, kind FROM seckill_disqualifications JOIN tickets USING (seckill_id, person)
)
SELECT 'seckill ' || seckill_id AS subject,
       format('the entry %s was disqualified, but its entrant has %s', entry_id, kind) AS detail
FROM returners
UNION ALL
SELECT 'seckill ' || seckill_id, format('the entry %s was disqualified, but is in the list', entry_id)
FROM seckill_disqualifications JOIN seckill_entries USING (seckill_id, entry_id)
UNION ALL
SELECT 'seckill ' || id, format('it counts %s disqualified entries, and has %s', disqualified_count, count(claim_id))
FROM seckills LEFT JOIN seckill_disqualifications ON seckill_id = id
GROUP BY id HAVING disqualified_count <> count(claim_id)
ORDER BY subject, detail
