-- A sale's items become rows of their own. They were either JSON in seckills.items or, for a
-- first-come sale of one item, the sale's own columns. The old view reads both forms.
ALTER VIEW seckill_items RENAME TO old_seckill_items;

-- Whoever changes an item holds the lock on its sale's row, and raises that row's version.
CREATE TABLE seckill_items (
    seckill_id uuid NOT NULL REFERENCES seckills,
    -- The item's position in the sale, from 0. Wins, waiters and entries name their item by it.
    item integer NOT NULL CHECK (item >= 0),
    sku text COLLATE "C" NOT NULL REFERENCES products,
    price bigint NOT NULL CHECK (price BETWEEN 0 AND 1000000000000),

    -- The units that were put on sale, put into orders, given back by orders, and paid for.
    total integer NOT NULL CHECK (total > 0),
    ordered bigint NOT NULL DEFAULT 0,
    returned bigint NOT NULL DEFAULT 0 CHECK (returned >= 0),
    sold bigint NOT NULL DEFAULT 0 CHECK (sold >= 0),

    -- The other columns keep their defaults unless the sale is a draw. `DrawTally` describes them.
    entry_count bigint NOT NULL DEFAULT 0 CHECK (entry_count >= 0),
    units_drawn_for integer NOT NULL DEFAULT 0 CHECK (units_drawn_for BETWEEN 0 AND total),
    winner_count bigint NOT NULL DEFAULT 0 CHECK (winner_count BETWEEN 0 AND entry_count),
    last_winner_rank text NOT NULL DEFAULT '',
    last_winner_units integer NOT NULL DEFAULT 0 CHECK (last_winner_units BETWEEN 0 AND units_drawn_for),
    owed_to_winners bigint NOT NULL DEFAULT 0 CHECK (owed_to_winners BETWEEN 0 AND units_drawn_for),
    ordered_by_entrants bigint NOT NULL DEFAULT 0 CHECK (ordered_by_entrants BETWEEN 0 AND ordered),
    entrants_waiting bigint NOT NULL DEFAULT 0 CHECK (entrants_waiting BETWEEN 0 AND entry_count),
    last_served_rank text NOT NULL DEFAULT '',
    failures_in_a_row integer NOT NULL DEFAULT 0 CHECK (failures_in_a_row >= 0),

    PRIMARY KEY (seckill_id, item),
    UNIQUE (seckill_id, sku),
    CONSTRAINT no_unit_is_sold_twice CHECK (ordered - returned BETWEEN sold AND total - owed_to_winners)
) WITH (fillfactor = 50);

INSERT INTO seckill_items (
    seckill_id, item, sku, price, total, ordered, returned, sold,
    entry_count, units_drawn_for, winner_count, last_winner_rank, last_winner_units,
    owed_to_winners, ordered_by_entrants, entrants_waiting, last_served_rank, failures_in_a_row
)
SELECT seckill_id, item, sku, price, total, ordered, returned, sold,
       coalesce((entrants ->> 'count')::bigint, 0),
       coalesce((entrants ->> 'drawn_for')::integer, 0),
       coalesce((entrants ->> 'winners')::bigint, 0),
       coalesce(entrants #>> '{last_winner,0}', ''),
       coalesce((entrants #>> '{last_winner,1}')::integer, 0),
       coalesce((entrants ->> 'owed')::bigint, 0),
       coalesce((entrants ->> 'ordered')::bigint, 0),
       coalesce((entrants ->> 'waiting')::bigint, 0),
       coalesce(entrants ->> 'served_up_to', ''),
       coalesce((entrants ->> 'failures')::integer, 0)
FROM old_seckill_items;

DROP VIEW old_seckill_items;
ALTER TABLE seckills
    DROP COLUMN items,
    DROP COLUMN sku,
    DROP COLUMN price,
    DROP COLUMN total,
    DROP COLUMN ordered,
    DROP COLUMN returned,
    DROP COLUMN sold;
