-- A worker fills these in once a cart has been left alone, and the next change to the cart clears
-- `idle_since`, without which the others mean nothing. No index holds a column that every change
-- writes, so changes to a cart in use still touch no index.
ALTER TABLE carts
    ADD COLUMN idle_since timestamptz,
    -- What the cart's lines came to at that time. Both are null if it has no lines.
    ADD COLUMN idle_worth bigint,
    ADD COLUMN idle_currency text,
    -- Whether `cart.abandoned` has been sent.
    ADD COLUMN idle_announced boolean NOT NULL DEFAULT false;
CREATE INDEX carts_in_use ON carts (customer_id) WHERE idle_since IS NULL;
CREATE INDEX idle_carts_by_time ON carts (idle_since, customer_id) INCLUDE (idle_currency, idle_worth)
    WHERE idle_since IS NOT NULL AND idle_worth IS NOT NULL;
CREATE INDEX idle_carts_unannounced ON carts (customer_id)
    WHERE idle_since IS NOT NULL AND idle_worth IS NOT NULL AND NOT idle_announced;

-- A cart that has no `changed_at` counts as left alone since this time.
ALTER TABLE shop ADD COLUMN carts_timed_since timestamptz NOT NULL DEFAULT now();

-- The customer in the data of an event that is not about an order.
ALTER TABLE events ADD COLUMN customer_id uuid;
CREATE INDEX events_by_customer ON events (customer_id) WHERE customer_id IS NOT NULL;
