-- All of this let 0.1 serve beside 0.2.
DROP TRIGGER refuse_old_instance ON shop;
DROP FUNCTION refuse_old_instance;
DROP TABLE upgrade;
ALTER TABLE shop DROP COLUMN first_version;

DROP TRIGGER note_change_by_old_instance ON order_timeline;
DROP FUNCTION note_change_by_old_instance;

ALTER TABLE api_keys ALTER COLUMN scopes DROP DEFAULT;
ALTER TABLE admins ALTER COLUMN scopes DROP DEFAULT;

-- Every instance has stopped. One that crashed has left a report, in a form that is no longer read.
DELETE FROM instances;
