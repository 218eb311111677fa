CREATE TABLE discount_codes (
    -- The code is in upper case. Its row is never deleted, since orders name it.
    code text COLLATE "C" PRIMARY KEY,
    terms jsonb NOT NULL,
    -- The name of the uploaded list that the code came in, if it came in one.
    list text COLLATE "C",
    -- The unpaid and the paid orders that have the code.
    held integer NOT NULL DEFAULT 0 CHECK (held >= 0),
    used integer NOT NULL DEFAULT 0 CHECK (used >= 0),
    -- The cap on uses, or the uses that had been made when the cap was lowered below them.
    use_ceiling integer,
    version bigint NOT NULL DEFAULT 1,
    CONSTRAINT no_code_is_used_past_its_cap CHECK (held + used <= use_ceiling)
);
CREATE INDEX discount_codes_by_list ON discount_codes (list, code) WHERE list IS NOT NULL;
CREATE INDEX discount_codes_in_no_list ON discount_codes (code) WHERE list IS NULL;

CREATE TABLE discount_lists (
    name text COLLATE "C" PRIMARY KEY,
    codes integer NOT NULL,
    active boolean NOT NULL,
    uploaded_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX orders_by_discount_code ON orders (discount_code, created_at, id)
    WHERE discount_code IS NOT NULL;
