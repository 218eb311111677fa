-- Each product and order names the currency of its amounts. The shop's own is the default, so all
-- that was stored before is in that one. Postgres evaluates it once, and rewrites no row.
CREATE FUNCTION shop_currency() RETURNS text LANGUAGE sql STABLE
AS 'SELECT currency_code FROM shop';

ALTER TABLE products
    ADD COLUMN currency text NOT NULL DEFAULT shop_currency(),
    -- Minor units by currency code, for the currencies other than the shop's own.
    ADD COLUMN other_prices jsonb NOT NULL DEFAULT '{}';

ALTER TABLE orders
    ADD COLUMN currency text NOT NULL DEFAULT shop_currency(),
    ADD COLUMN discount bigint NOT NULL DEFAULT 0 CHECK (discount BETWEEN 0 AND subtotal),
    ADD COLUMN discount_code text;
