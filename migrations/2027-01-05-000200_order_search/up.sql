-- What staff can find an order by, beyond the values that other indexes hold as they are. Neither
-- table has a foreign key, because checking one would lock the order, which is never deleted anyway.
CREATE TABLE order_search (
    order_id uuid PRIMARY KEY,
    -- Rushcart makes the terms itself, so they depend on no locale, dictionary or extension.
    terms tsvector NOT NULL,
    -- A hash of the address and the emails that they were made from, for the audit.
    source_hash bigint NOT NULL
);
-- Every search reads the whole list of pending entries, so it is kept short. The unit is kB.
CREATE INDEX order_search_by_term ON order_search USING gin (terms) WITH (gin_pending_list_limit = 512);

-- The orders whose terms have yet to be made, or to be made again. The highest position goes first.
CREATE TABLE unindexed_orders (
    position bigint GENERATED ALWAYS AS IDENTITY,
    order_id uuid NOT NULL
);
INSERT INTO unindexed_orders (order_id) SELECT id FROM orders;
ALTER TABLE unindexed_orders ADD PRIMARY KEY (position);

-- Triggers fill that queue, so no way of writing an address or an email can forget to.
CREATE FUNCTION queue_new_orders() RETURNS trigger LANGUAGE plpgsql AS '
BEGIN
    INSERT INTO unindexed_orders (order_id) SELECT id FROM new_orders;
    RETURN NULL;
END';
CREATE TRIGGER queue_new_orders
AFTER INSERT ON orders REFERENCING NEW TABLE AS new_orders FOR EACH STATEMENT
EXECUTE FUNCTION queue_new_orders();

CREATE FUNCTION queue_changed_order() RETURNS trigger LANGUAGE plpgsql AS '
BEGIN
    INSERT INTO unindexed_orders (order_id) VALUES (NEW.id);
    RETURN NULL;
END';
CREATE TRIGGER queue_changed_order
AFTER UPDATE OF shipping_address, customer_id, guest_email ON orders FOR EACH ROW
WHEN ((OLD.shipping_address, OLD.customer_id, OLD.guest_email)
    IS DISTINCT FROM (NEW.shipping_address, NEW.customer_id, NEW.guest_email))
EXECUTE FUNCTION queue_changed_order();

CREATE FUNCTION queue_orders_of_customer() RETURNS trigger LANGUAGE plpgsql AS '
BEGIN
    INSERT INTO unindexed_orders (order_id) SELECT id FROM orders WHERE customer_id = NEW.id;
    RETURN NULL;
END';
CREATE TRIGGER queue_orders_of_customer
AFTER UPDATE OF email ON customers FOR EACH ROW
WHEN (OLD.email IS DISTINCT FROM NEW.email)
EXECUTE FUNCTION queue_orders_of_customer();

CREATE INDEX fulfillments_by_reference ON fulfillments (reference, created_at);
CREATE INDEX fulfillments_by_tracking_number
    ON fulfillments (upper(translate(tracking ->> 'number', ' -', '')), created_at);
