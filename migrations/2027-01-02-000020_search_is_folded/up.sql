-- SQL cannot fold text as a search does, so `ops::upgrade` has just rewritten the rows that 0.1
-- stored. This index found them.
DROP INDEX product_search_unfolded;
