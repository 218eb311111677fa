-- Works each draw out again from its seed, its round and its entries, by the published rules. The
-- stored ranking, the published winners, the entrants' orders and the item's counters must all agree
-- with the result.
WITH draws AS (
    SELECT id, seed, drawn_at, list_hash, closed AND orders_released_at IS NULL AS owes_nothing,
           CASE WHEN drawn_at IS NOT NULL
                THEN seed || ':' || coalesce(encode(sha256(decode(beacon_signature, 'hex')), 'hex') || ':', '')
           END AS prefix
    FROM seckills WHERE seed IS NOT NULL
), entries AS (
    SELECT entry.seckill_id, entry.item, entry_id, entry.quantity AS units_asked, rejection,
           win.quantity AS units_ordered, entry_rank(prefix, entry_id) AS rank
    FROM seckill_entries AS entry
    JOIN draws ON id = entry.seckill_id
    LEFT JOIN seckill_wins AS win ON order_id = claim_id
), drawn AS (
    -- An entry wins what it asked for, or what those who rank before it have left if that is less.
    SELECT entries.*, sku, row_number() OVER by_rank AS place,
           CASE WHEN rank IS NULL THEN 0
                ELSE greatest(0, least(units_asked, units_drawn_for + units_asked - sum(units_asked) OVER by_rank))
           END AS units_won,
           units_ordered IS NULL AND rejection IS NULL AS is_unserved
    FROM entries JOIN seckill_items USING (seckill_id, item)
    WINDOW by_rank AS (PARTITION BY seckill_id, item ORDER BY rank)
), results AS MATERIALIZED (
    SELECT seckill_id, item, count(*) AS entries,
           sha256(string_agg(int8send(place) || uuid_send(entry_id), '' ORDER BY place) FILTER (WHERE rank IS NOT NULL))
               AS ranking_digest,
           string_agg(format(E'winner %s %s %s\n', entry_id, units_won, sku), '' ORDER BY place)
               FILTER (WHERE units_won > 0) AS winner_lines,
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
JOIN draws ON id = seckill_id
LEFT JOIN results USING (seckill_id, item), LATERAL (VALUES
    (coalesce(entries, 0) <> entry_count,
     format('it counts %s entries, and has %s', entry_count, coalesce(entries, 0))),
    -- The two orders are compared by a digest, since a join of a million places may be planned as a loop.
    (ranking_digest IS DISTINCT FROM (
         SELECT sha256(string_agg(int8send(first_place + n - 1) || uuid_send(entry_id), '' ORDER BY last_rank, n))
         FROM seckill_rankings AS ranking, unnest(entry_ids) WITH ORDINALITY AS placed (entry_id, n)
         WHERE ranking.seckill_id = id AND ranking.item = seckill_items.item
           AND last_rank = entry_rank(prefix, entry_ids[cardinality(entry_ids)])
     ), 'its stored ranking is not the one that the rules give'),
    (winners <> winner_count, format('it counts %s winners, and the rules give %s', winner_count, winners)),
    (wrong_orders > 0, format('%s entrants have an order for other units than they won', wrong_orders)),
    (is_anybody_passed_over, 'an entrant has an order while another who ranks before them waits'),
    (drawn_at IS NOT NULL
         AND (results.ordered, CASE WHEN owes_nothing THEN 0 ELSE owed END, waiting)
             <> (ordered_by_entrants, owed_to_winners, entrants_waiting),
     format('its entrants have %s units, are owed %s and %s wait, which is not what it counts', results.ordered, owed, waiting))
) AS faults (is_fault, fault)
WHERE is_fault
UNION ALL
SELECT 'seckill ' || id, 'the winners that it publishes are not those that the rules give'
FROM draws
WHERE list_hash IS NOT NULL AND drawn_at IS NOT NULL
  AND (SELECT convert_to(coalesce(string_agg(winner_lines, '' ORDER BY item), ''), 'UTF8') FROM results WHERE seckill_id = id)
      IS DISTINCT FROM
      (SELECT string_agg(bytes, '' ORDER BY part) FROM seckill_files WHERE seckill_id = id AND file = 'WINNERS')
ORDER BY subject, detail
