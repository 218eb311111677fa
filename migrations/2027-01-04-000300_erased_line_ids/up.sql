-- A line's id is a hash of its attributes, against which a guess at them could be tested. So
-- erasing the attributes gives the line this random id instead.
ALTER TABLE order_lines ADD COLUMN erased_id text;
