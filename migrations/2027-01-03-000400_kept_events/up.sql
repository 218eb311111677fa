-- Every event of the last 30 days. Its body is stored here alone, and the other tables refer to it.
-- They have no foreign keys, which would cost each checkout a lookup and a row lock for each table.
CREATE TABLE events (
    id uuid PRIMARY KEY,
    event_type text NOT NULL,
    occurred_at timestamptz NOT NULL,
    order_id uuid,
    body text NOT NULL
);
CREATE INDEX events_by_type ON events (event_type, id);
CREATE INDEX events_by_order ON events (order_id);

-- Events that have no position in the log yet, in the order in which they were written.
CREATE TABLE unnumbered_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id uuid NOT NULL,
    event_type text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- The order in which readers get events. A position is given out after the event has committed.
CREATE TABLE event_positions (
    position bigint PRIMARY KEY,
    event_id uuid NOT NULL,
    event_type text NOT NULL
);

-- The two ends of the log, and the time since which it has every event.
CREATE TABLE event_log (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    pruned_through bigint NOT NULL DEFAULT 0,
    last_position bigint NOT NULL DEFAULT 0,
    began_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO event_log DEFAULT VALUES;

-- This has a row while the shop has a webhook. Its URL and its secret stay in the instances' settings.
CREATE TABLE event_webhook (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The types of event that it gets. NULL stands for all, also those that a later release adds.
    event_types text[],
    -- The end of the pause that the receiver has asked for, and the answer in which it did so.
    paused_until timestamptz,
    pause_reason text
);
-- A shop that has used its webhook lately still has it, whichever instance starts first.
INSERT INTO event_webhook (only_row)
SELECT true WHERE EXISTS (SELECT FROM webhook_deliveries)
    OR EXISTS (SELECT FROM stats WHERE metric = 'webhook' AND value > 0);

-- The events that still wait for RabbitMQ or for the webhook become the first of the log.
INSERT INTO events (id, event_type, occurred_at, order_id, body)
SELECT id, type, timestamp, (data #>> '{order,id}')::uuid, body
FROM (SELECT body FROM outbox WHERE is_event UNION ALL SELECT body FROM webhook_deliveries) AS waiting,
     json_to_record(body::json) AS event (id uuid, type text, timestamp timestamptz, data json)
ON CONFLICT (id) DO NOTHING;
INSERT INTO unnumbered_events (event_id, event_type) SELECT id, event_type FROM events ORDER BY id;

ALTER TABLE webhook_deliveries DROP COLUMN body;

-- A row of the outbox now has either a body of its own, or the id of an event.
ALTER TABLE outbox ADD COLUMN event_id uuid, ALTER COLUMN body DROP NOT NULL;
UPDATE outbox SET event_id = (body::json ->> 'id')::uuid, body = NULL WHERE is_event;
