-- A draw's ranks now follow from a beacon's round, which does not exist until its entries are sealed.

-- The public key and the schedule of each chain that a draw rests on, as its relays gave them.
CREATE TABLE beacon_chains (
    hash text PRIMARY KEY,
    info jsonb NOT NULL
);

-- `SaleRow` describes these columns. The draws that exist already keep their rules, and get no beacon.
ALTER TABLE seckills
    ADD COLUMN entries_close_at timestamptz,
    ADD COLUMN seal_seconds integer,
    ADD COLUMN beacon_chain text REFERENCES beacon_chains,
    ADD COLUMN beacon_round bigint,
    ADD COLUMN beacon_due_at timestamptz,
    ADD COLUMN beacon_signature text,
    ADD COLUMN sealed_at timestamptz,
    ADD COLUMN list_hash text,
    ADD COLUMN sealed_late boolean NOT NULL DEFAULT false,
    ADD COLUMN orders_released_at timestamptz,
    ADD CONSTRAINT a_beacon_is_whole
        CHECK (num_nulls(seal_seconds, beacon_chain, beacon_round, beacon_due_at) IN (0, 4)),
    ADD CONSTRAINT a_seal_has_a_hash CHECK ((sealed_at IS NULL) = (list_hash IS NULL));
UPDATE seckills SET orders_released_at = drawn_at WHERE drawn_at IS NOT NULL;

ALTER TABLE stuck_seckills ADD COLUMN lacks_round boolean NOT NULL DEFAULT false;

-- The text files that a draw publishes. Each is written once, in parts that are numbered from 0.
CREATE TABLE seckill_files (
    seckill_id uuid NOT NULL REFERENCES seckills,
    file text NOT NULL CHECK (file IN ('LIST', 'WINNERS')),
    part integer NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (seckill_id, file, part)
);
-- Random ids hardly compress, and trying would take most of the time of a seal.
ALTER TABLE seckill_files ALTER COLUMN bytes SET STORAGE EXTERNAL;

-- An entry's rank. The prefix is "<seed>:<randomness>:", or "<seed>:" for a draw without a beacon.
CREATE FUNCTION entry_rank(prefix text, entry_id uuid) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(convert_to(prefix || entry_id::text, 'UTF8')) $$;

-- Each item's entries in rank order, a hundred to a row. The draw writes it once.
CREATE TABLE seckill_rankings (
    seckill_id uuid NOT NULL REFERENCES seckills,
    item integer NOT NULL,
    -- The rank of the row's last entry, and the place among the item's entries, from 1, of its first.
    last_rank bytea NOT NULL,
    first_place integer NOT NULL,
    entry_ids uuid[] NOT NULL,
    PRIMARY KEY (seckill_id, item, last_rank)
);

INSERT INTO seckill_rankings (seckill_id, item, last_rank, first_place, entry_ids)
SELECT seckill_id, item, (array_agg(rank ORDER BY place DESC))[1], min(place), array_agg(entry_id ORDER BY place)
FROM (
    SELECT seckill_id, item, entry_id, rank, row_number() OVER (PARTITION BY seckill_id, item ORDER BY rank) AS place
    FROM seckill_entries JOIN seckills ON id = seckill_id
    WHERE drawn_at IS NOT NULL
) AS placed
GROUP BY seckill_id, item, (place - 1) / 100;

ALTER TABLE seckill_entries DROP COLUMN rank;
CREATE UNIQUE INDEX seckill_entries_by_entry_id ON seckill_entries (entry_id);
