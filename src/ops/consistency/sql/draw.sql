-- Works each draw out again from its seed and its entries, by the published rules and without the
-- stored ranks. The orders that entrants have, and the item's counters, must agree with the result.
WITH entries AS (
    SELECT entry.seckill_id, entry.item, entry.quantity AS units_asked, rejection, win.quantity AS units_ordered,
           sha256(convert_to(seed || ':' || entry_id, 'UTF8')) AS rank, entry.rank AS stored_rank
    FROM seckill_entries AS entry
    JOIN seckills ON id = entry.seckill_id
    LEFT JOIN seckill_wins AS win ON order_id = claim_id
), drawn AS (
    -- An entry wins what it asked for, or what those who rank before it have left if that is less.
    SELECT entries.*,
           greatest(0, least(units_asked, units_drawn_for + units_asked
               - sum(units_asked) OVER (PARTITION BY seckill_id, item ORDER BY rank))) AS units_won,
           units_ordered IS NULL AND rejection IS NULL AS is_unserved
    FROM entries JOIN seckill_items USING (seckill_id, item)
), results AS (
    SELECT seckill_id, item, count(*) AS entries,
           count(*) FILTER (WHERE rank <> stored_rank) AS misranked,
           count(*) FILTER (WHERE units_won > 0) AS winners,
           -- An entrant who won nothing is served one unit from the waitlist.
           count(*) FILTER (WHERE units_ordered <> greatest(units_won, 1)) AS wrong_orders,
           coalesce(sum(units_ordered), 0) AS ordered,
           coalesce(sum(units_won) FILTER (WHERE is_unserved), 0) AS owed,
           count(*) FILTER (WHERE is_unserved AND units_won = 0) AS waiting,
           max(encode(rank, 'hex') COLLATE "C") FILTER (WHERE units_ordered IS NOT NULL)
               > min(encode(rank, 'hex') COLLATE "C") FILTER (WHERE is_unserved) AS is_anybody_passed_over
    FROM drawn GROUP BY seckill_id, item
)
SELECT 'seckill ' || id AS subject, format('for %s, %s', sku, fault) AS detail
FROM seckill_items
JOIN seckills ON id = seckill_id AND seed IS NOT NULL
LEFT JOIN results USING (seckill_id, item), LATERAL (VALUES
    (coalesce(entries, 0) <> entry_count,
     format('it counts %s entries, and has %s', entry_count, coalesce(entries, 0))),
    (misranked > 0, format('%s entries have a rank that does not follow from the seed', misranked)),
    (winners <> winner_count, format('it counts %s winners, and the seed gives %s', winner_count, winners)),
    (wrong_orders > 0, format('%s entrants have an order for other units than they won', wrong_orders)),
    (is_anybody_passed_over, 'an entrant has an order while another who ranks before them waits'),
    (drawn_at IS NOT NULL
         AND (results.ordered, owed, waiting) <> (ordered_by_entrants, owed_to_winners, entrants_waiting),
     format('its entrants have %s units, are owed %s and %s wait, which is not what it counts', results.ordered, owed, waiting))
) AS faults (is_fault, fault)
WHERE is_fault
ORDER BY subject, detail
