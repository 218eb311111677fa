-- The zone in which an admin typed a sale's times, such as America/New_York.
CREATE TABLE seckill_zones (
    seckill_id uuid PRIMARY KEY REFERENCES seckills ON DELETE CASCADE,
    zone text NOT NULL
);
