-- The traces of the requests that caused a message, as `traceparent` values with commas between them.
ALTER TABLE outbox ADD COLUMN traces text;
