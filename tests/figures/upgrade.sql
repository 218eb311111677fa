-- Gives the orders of books.sql their history, in the words of both releases. Each was placed, was
-- priced by the shop's server, which the audit log also records, and then was paid or expired.
INSERT INTO order_timeline (order_id, at, event, detail)
SELECT id, entry.at, entry.event, entry.detail
FROM orders, LATERAL (VALUES
    (created_at, 'CREATED', ''),
    (created_at, 'ADJUSTMENTS_SET', 'total 5.90 USD'),
    (ended_at, status, '')
) AS entry (at, event, detail);

INSERT INTO audit_log (at, via, actor, action, subject, detail)
SELECT created_at, 'API_KEY', 'shop', 'ORDER_ADJUSTED', number, 'total 5.90 USD' FROM orders;
