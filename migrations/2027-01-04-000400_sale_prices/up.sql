-- A sale's item has prices as a product does: one in the shop's default currency, and minor units
-- by currency code for the others.
ALTER TABLE seckill_items
    ADD COLUMN currency text NOT NULL DEFAULT shop_currency(),
    ADD COLUMN other_prices jsonb NOT NULL DEFAULT '{}';

-- The currency that a claim's order will have. NULL stands for the shop's default.
ALTER TABLE seckill_waiters ADD COLUMN currency text;
ALTER TABLE seckill_entries ADD COLUMN currency text;
ALTER TABLE seckill_wins ADD COLUMN currency text;
