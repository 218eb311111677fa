ALTER TABLE products
    -- A `Listing`: the picture, link, options and compare-at price.
    ADD COLUMN listing jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN product_group text COLLATE "C",
    ADD COLUMN visible_from timestamptz,
    ADD COLUMN tracks_stock boolean NOT NULL DEFAULT true,
    ADD COLUMN max_per_customer integer CHECK (max_per_customer > 0),
    ADD COLUMN limit_from timestamptz,
    ADD CHECK (max_per_customer IS NULL OR limit_from IS NOT NULL);
CREATE INDEX products_by_group ON products (product_group, sku) WHERE product_group IS NOT NULL;

ALTER TABLE order_lines
    ADD COLUMN attributes jsonb NOT NULL DEFAULT '[]',
    ADD COLUMN options jsonb NOT NULL DEFAULT '[]',
    ADD COLUMN image_url text,
    -- Whether the product tracked its stock at checkout. Only such a line ever moves any.
    ADD COLUMN holds_stock boolean NOT NULL DEFAULT true,
    -- The line's share of the order's discount.
    ADD COLUMN discount bigint NOT NULL DEFAULT 0;
