-- When the product got its limit per customer. `limit_from` falls back on this when it is cleared.
ALTER TABLE products ADD COLUMN limited_at timestamptz;
