-- The trigger, and the column that it looked at, let Rushcart 0.1 write beside a newer version.
DROP FUNCTION IF EXISTS note_change_by_old_instance CASCADE;

CREATE FUNCTION pg_temp.stray_payment(part text[]) RETURNS jsonb LANGUAGE sql STRICT AS $$
    SELECT jsonb_build_object(
        'kind', 'strayPayment',
        'payment', jsonb_build_object('amount', part[1], 'currency', part[2], 'reference', part[3]),
        'flag', part[4]
    )
$$;

-- A detail was English text. It becomes a `TimelineDetail` as JSON, or null if there is none. The
-- two texts that the dashboard words in its own way are taken apart, and the others stay whole.
ALTER TABLE order_timeline
    DROP COLUMN version,
    ALTER COLUMN detail DROP NOT NULL,
    ALTER COLUMN detail TYPE jsonb USING CASE WHEN detail <> '' THEN coalesce(
        CASE event
            WHEN 'EXTENDED' THEN CASE WHEN detail ~ '^by [1-9][0-9]{0,8} s$' THEN
                jsonb_build_object('kind', 'extension', 'seconds', split_part(detail, ' ', 2)::integer)
            END
            WHEN 'REFUND_DUE' THEN pg_temp.stray_payment(regexp_match(
                detail,
                '^([0-9]+(?:\.[0-9]+)?) ([A-Z0-9]+), (.*) \((LATE|CANCELLED|SECOND|WRONG_AMOUNT|UNKNOWN_ORDER)\)$'
            ))
        END,
        jsonb_build_object('kind', 'text', 'text', detail)
    ) END;

DROP FUNCTION pg_temp.stray_payment;
