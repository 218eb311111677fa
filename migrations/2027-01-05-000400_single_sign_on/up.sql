-- Staff may sign in through the shop's identity provider, and then need no password.
ALTER TABLE admins
    ALTER password_hash DROP NOT NULL,
    -- These two name the account at the provider to which the login is linked.
    ADD issuer text,
    ADD subject text,
    ADD CHECK ((issuer IS NULL) = (subject IS NULL)),
    ADD UNIQUE (issuer, subject);

-- The provider through which the session began. It is null for one that began with a password.
ALTER TABLE admin_sessions ADD issuer text;
