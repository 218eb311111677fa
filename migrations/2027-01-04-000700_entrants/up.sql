-- The address and attributes that an entrant gave for their order. Null if they gave neither.
ALTER TABLE seckill_entries ADD COLUMN details jsonb;
CREATE INDEX seckill_entries_with_details ON seckill_entries (seckill_id) WHERE details IS NOT NULL;

-- Staff list a sale's tickets by their claims' ids, which is the order in which they were taken.
-- "IS NOT NULL" holds for every row, but keeps an index from the queries that do not name its last
-- column. For a sale that its statistics do not know yet, Postgres would otherwise look a customer
-- up in it, and read all of the sale's rows each time.
CREATE UNIQUE INDEX seckill_entries_by_claim ON seckill_entries (seckill_id, claim_id)
    WHERE claim_id IS NOT NULL;
CREATE INDEX seckill_entries_rejected ON seckill_entries (seckill_id, claim_id) WHERE rejection IS NOT NULL;
CREATE INDEX seckill_wins_by_claim ON seckill_wins (seckill_id, order_id) WHERE order_id IS NOT NULL;

-- Disqualifying moves an entry here, so nothing that seals, ranks or serves entries can meet it.
CREATE TABLE seckill_disqualifications (
    seckill_id uuid NOT NULL REFERENCES seckills,
    claim_id uuid NOT NULL,
    customer_id uuid NOT NULL,
    entry_id uuid NOT NULL,
    item integer NOT NULL,
    quantity integer NOT NULL CHECK (quantity > 0),
    person text,
    details jsonb,
    -- What staff gave as the reason. It is null once the customer has been erased.
    reason text,
    PRIMARY KEY (customer_id, seckill_id)
);
CREATE UNIQUE INDEX seckill_disqualifications_by_claim ON seckill_disqualifications (seckill_id, claim_id)
    WHERE claim_id IS NOT NULL;
CREATE INDEX seckill_disqualifications_with_details ON seckill_disqualifications (seckill_id)
    WHERE details IS NOT NULL;
CREATE INDEX seckill_disqualifications_by_person ON seckill_disqualifications (person) WHERE person IS NOT NULL;

ALTER TABLE seckills ADD COLUMN disqualified_count bigint NOT NULL DEFAULT 0 CHECK (disqualified_count >= 0);
