-- A sealed draw's list has the published hash, and so does the list that its rows give now.
SELECT 'seckill ' || id AS subject, fault AS detail
FROM seckills, LATERAL (VALUES
    ((SELECT string_agg(bytes, '' ORDER BY part) FROM seckill_files WHERE seckill_id = id AND file = 'LIST'),
     'the list that it serves does not have the published hash'),
    (convert_to(concat(
         format(E'sale %s\ncommitment %s\nbeacon %s %s\n',
                id, encode(sha256(convert_to(seed, 'UTF8')), 'hex'), beacon_chain, beacon_round),
         (SELECT string_agg(format(E'item %s %s\n', units_drawn_for, sku), '' ORDER BY item)
          FROM seckill_items WHERE seckill_id = id),
         (SELECT string_agg(format(E'entry %s %s %s\n', entry_id, quantity, sku), '' ORDER BY entry_id)
          FROM seckill_entries JOIN seckill_items USING (seckill_id, item) WHERE seckill_id = id)
     ), 'UTF8'),
     'its seed, round, items or entries have changed since its list was sealed')
) AS lists (list, fault)
WHERE list_hash IS NOT NULL AND encode(sha256(list), 'hex') IS DISTINCT FROM list_hash
ORDER BY subject, detail
