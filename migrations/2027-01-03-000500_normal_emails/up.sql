ALTER TABLE customers ADD COLUMN normal_email text;
