-- Rushcart 0.1 and 0.2 pass over migrations that they do not know, and would then misread the
-- tables. Each of their commands first reads diesel's list of migrations, so that list becomes a
-- view which refuses them. Later versions check the list themselves, and say so in a setting.
--
-- This migration changes nothing that a running instance uses, in case one has only just started.
ALTER TABLE __diesel_schema_migrations RENAME TO applied_migrations;

CREATE FUNCTION refuse_older_releases() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('rushcart.checks_migrations', true) IS DISTINCT FROM 'on' THEN
        RAISE 'This database has been migrated, and needs Rushcart 0.3 or later.';
    END IF;
    RETURN true;
END $$;

CREATE VIEW __diesel_schema_migrations AS
SELECT version, run_on FROM applied_migrations WHERE refuse_older_releases();

-- An instance that has read the list already reads the shop's currency next, and stops there.
ALTER TABLE shop RENAME COLUMN currency TO currency_code;
