-- Nothing waits for a payment that is recorded, and each refund or dispute that waits has an issue.
-- One that is older than 30 days may have lost its issue, and is then about to be deleted.
WITH waiting AS (
    SELECT 'UNMATCHED_REFUND' AS kind, provider, reference, payment_reference, created_at
    FROM refunds WHERE payment_id IS NULL
    UNION ALL
    SELECT 'UNMATCHED_DISPUTE', provider, reference, payment_reference, created_at
    FROM disputes WHERE payment_id IS NULL
), listed AS (
    SELECT id, kind, provider, reference, payment_reference FROM payment_issues WHERE kind LIKE 'UNMATCHED%'
), all_unmatched AS (
    SELECT kind, provider, reference, payment_reference, id IS NULL AND created_at > now() - interval '30 days' AS is_hidden
    FROM waiting FULL JOIN listed USING (kind, provider, reference, payment_reference)
)
SELECT format('%s %s', unmatched.provider, unmatched.reference) AS subject,
       CASE WHEN payments.id IS NULL THEN 'it matches no payment, and is on no list'
            ELSE format('it waits for the payment %s, which is recorded', payment_reference) END AS detail
FROM all_unmatched AS unmatched
LEFT JOIN payments ON payments.reference = payment_reference AND payments.provider = unmatched.provider
WHERE is_hidden OR payments.id IS NOT NULL
ORDER BY subject
