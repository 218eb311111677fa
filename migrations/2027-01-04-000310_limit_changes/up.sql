-- When the product's limit or group last changed. The audit holds only later orders to the limit.
ALTER TABLE products ADD COLUMN limit_changed_at timestamptz NOT NULL DEFAULT now();

CREATE FUNCTION note_limit_change() RETURNS trigger LANGUAGE plpgsql AS '
BEGIN
    NEW.limit_changed_at := clock_timestamp();
    RETURN NEW;
END';
CREATE TRIGGER note_limit_change
BEFORE UPDATE OF max_per_customer, limit_from, product_group ON products FOR EACH ROW
WHEN ((OLD.max_per_customer, OLD.limit_from, OLD.product_group)
      IS DISTINCT FROM (NEW.max_per_customer, NEW.limit_from, NEW.product_group))
EXECUTE FUNCTION note_limit_change();
