-- A merge that was accepted or undone is carried through to both carts.
SELECT 'merge ' || id AS subject, format('it is %s, and has not reached both carts', status) AS detail
FROM cart_merges
WHERE resend_at IS NOT NULL
