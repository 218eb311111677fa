-- `rushcart migrate` fills the column just before this migration, since SQL cannot map domains.
COMMENT ON COLUMN customers.normal_email IS 'The normal form of email, if that is spelled otherwise';
CREATE INDEX customers_by_normal_email ON customers (normal_email) WHERE normal_email IS NOT NULL;
