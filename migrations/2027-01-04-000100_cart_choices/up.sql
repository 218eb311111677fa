ALTER TABLE carts
    -- The cart's own attributes, its currency and its discount code.
    ADD COLUMN choices jsonb NOT NULL DEFAULT '{}',
    -- This is null until the cart's next change.
    ADD COLUMN changed_at timestamptz;

ALTER TABLE cart_merges
    ADD COLUMN guest_choices jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN account_choices jsonb NOT NULL DEFAULT '{}',
    -- When the guest took a copy of the merged lines back.
    ADD COLUMN restored_at timestamptz,
    ADD CHECK (restored_at IS NULL OR (automatic AND applied_at IS NOT NULL));
