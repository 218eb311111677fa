-- The products of an open sale track their stock, and none is hidden for longer than the sale.
SELECT 'seckill ' || id AS subject,
       CASE WHEN tracks_stock THEN format('it is shown before its product %s', sku)
            ELSE format('its product %s does not track its stock', sku) END AS detail
FROM seckills JOIN seckill_items ON seckill_id = id JOIN products USING (sku)
WHERE NOT closed AND (
    NOT tracks_stock
    OR NOT stopped AND ends_at > now() AND products.visible_from > greatest(seckills.visible_from, now())
)
ORDER BY id, sku
