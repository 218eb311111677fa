-- An account can claim a guest's order, and the guest's row in `customers` is then deleted.
ALTER TABLE orders
    -- The id that the guest had.
    ADD COLUMN claimed_from uuid,
    -- The email with which the guest placed the order.
    ADD COLUMN guest_email text;
CREATE UNIQUE INDEX orders_by_former_guest ON orders (claimed_from) WHERE claimed_from IS NOT NULL;
CREATE INDEX orders_by_guest_email ON orders (guest_email) WHERE guest_email IS NOT NULL;

-- The record of a guest's checkout outlives the claim, so that their cart is still ordered once.
ALTER TABLE guest_checkouts DROP CONSTRAINT guest_checkouts_customer_id_fkey;
