-- A detail was an English sentence, and becomes a value as JSON. The dashboard words an extension
-- from its number of seconds, so that one is taken apart. The other sentences stay whole.
ALTER TABLE audit_log ALTER COLUMN detail TYPE jsonb USING CASE
    WHEN detail = '' THEN 'null'::jsonb
    WHEN action = 'ORDER_EXTENDED' AND detail ~ '^by [1-9][0-9]{0,8} s$' THEN
        jsonb_build_object('kind', 'extension', 'seconds', split_part(detail, ' ', 2)::integer)
    ELSE jsonb_build_object('kind', 'text', 'text', detail)
END;
