-- A cart counts as idle only since its last change, and is announced once at each of its versions.
SELECT 'cart of ' || customer_id AS subject,
       format('it is idle since %s, and was changed at %s', idle_since, changed_at) AS detail
FROM carts
WHERE idle_since <> changed_at
UNION ALL
SELECT 'cart of ' || customer_id, format('version %s sent cart.abandoned %s times', version, count(*))
FROM events, jsonb_extract_path_text(body::jsonb, 'data', 'cart', 'version') AS version
WHERE customer_id IS NOT NULL AND event_type = 'cart.abandoned' AND version IS NOT NULL
GROUP BY customer_id, version
HAVING count(*) > 1
ORDER BY subject
