-- A week in which twenty root fields were called in every step, each with times in six buckets.
INSERT INTO stats (metric, label, at, value)
SELECT 'field.seconds.' || field, label, date_bin(step, now(), 'epoch') - n * step, 100
FROM unnest(string_to_array(
        'product products cart viewer order orders seckill seckills seckillTicket serverTime signIn '
        'cartLinesAdd cartLinesUpdate cartLinesRemove checkout orderShippingAddressSet '
        'orderAdjustmentsSet orderPaymentBegin seckillBuy seckillEnter', ' ')) AS field,
    unnest('{0.001, 0.0015, 0.0025, 0.004, 0.006, 0.01}'::text[]) AS bucket,
    unnest(ARRAY[bucket, 'sum.' || bucket, 'sum']) AS label,
    (VALUES (interval '4 seconds', 225), ('15 minutes', 96), ('2 hours', 84)) AS ranges (step, steps),
    generate_series(1, steps) AS n
ON CONFLICT DO NOTHING;
ANALYZE stats;
