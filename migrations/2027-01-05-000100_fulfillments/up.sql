-- The parcels that the shop has sent.
CREATE TABLE fulfillments (
    order_id uuid NOT NULL REFERENCES orders,
    -- The parcel's place among those of its order, from 0.
    position integer NOT NULL,
    reference text NOT NULL,
    -- Objects with the `position` of an order's line, and a `quantity`.
    lines jsonb NOT NULL,
    tracking jsonb NOT NULL,
    -- Whether the parcel held all that was due.
    took_all_due boolean NOT NULL,
    -- The ids of the refunds that had named their units before this parcel was recorded.
    earlier_refunds jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (order_id, reference)
);

-- The defaults are right for every order that exists, so no row is rewritten.
ALTER TABLE orders
    -- Whether the order was paid since parcels can be recorded. Only then is it known what is due.
    ADD COLUMN tracks_parcels boolean NOT NULL DEFAULT false,
    -- These two follow from the order's lines, parcels and money, and are stored to be indexed.
    ADD COLUMN fulfillment_status text NOT NULL DEFAULT 'NOT_DUE',
    ADD COLUMN due_in_doubt boolean NOT NULL DEFAULT false;

-- A checkout adds to none of these.
CREATE INDEX due_orders ON orders (created_at, id) WHERE fulfillment_status = 'DUE';
CREATE INDEX fulfilled_orders ON orders (created_at, id) WHERE fulfillment_status = 'FULFILLED';
CREATE INDEX orders_due_in_doubt ON orders (created_at, id) WHERE due_in_doubt;
