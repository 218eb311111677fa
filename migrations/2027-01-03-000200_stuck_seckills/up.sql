-- The last time that a fault of the shop's kept a sale from writing its orders or its waitlist.
CREATE TABLE stuck_seckills (
    seckill_id uuid PRIMARY KEY REFERENCES seckills,
    reason text NOT NULL,
    failed_at timestamptz NOT NULL
);

-- A draw no longer guesses from a run of failures whose fault they are.
ALTER TABLE seckill_items DROP COLUMN failures_in_a_row;
