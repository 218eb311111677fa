-- What staff write down about an order, for each other.
CREATE TABLE order_notes (
    order_id uuid NOT NULL REFERENCES orders,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    -- A login's email, or an API key's name.
    author text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (order_id, id)
);
