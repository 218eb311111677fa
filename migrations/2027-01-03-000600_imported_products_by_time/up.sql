-- An import's entries for single products are pruned, and finding the old ones should not read the
-- whole log.
CREATE INDEX imported_products_by_time ON audit_log (at) WHERE detail ->> 'kind' = 'productImported';
