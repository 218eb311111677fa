-- Each seckill order matches its customer's row in `seckill_wins`, the item's price in the currency
-- of that win, and the limit per customer. A waiter or an entrant has won in the currency that they
-- asked for. No person has won the same sale twice.
SELECT 'order ' || orders.id AS subject,
       CASE WHEN win.order_id IS NULL THEN format('it is from seckill %s, but is not its customer''s win there', sale.id)
            ELSE format('it has %s of %s at %s minor units of %s, but its customer won %s of %s at %s of %s, with a limit of %s',
                        line.quantity, line.sku, line.unit_price, orders.currency,
                        win.quantity, item.sku, won.price, won.currency, per_customer_limit)
       END AS detail
FROM orders
JOIN seckills AS sale ON sale.id = orders.seckill_id
JOIN order_lines AS line ON line.order_id = orders.id
LEFT JOIN seckill_wins AS win
       ON (win.order_id, win.seckill_id, win.customer_id) = (orders.id, sale.id, orders.customer_id)
LEFT JOIN seckill_items AS item ON (item.seckill_id, item.item) = (sale.id, win.item)
CROSS JOIN LATERAL (
    SELECT coalesce(win.currency, item.currency) AS currency,
           CASE WHEN win.currency IS NULL THEN item.price ELSE (item.other_prices -> win.currency)::bigint END AS price
) AS won
WHERE (line.quantity, line.sku, line.unit_price, orders.currency)
          IS DISTINCT FROM (win.quantity, item.sku, won.price, won.currency)
   OR win.quantity > per_customer_limit
UNION ALL
SELECT 'order ' || order_id, format('it was won in %s, but its ticket was taken in %s',
                                    coalesce(win.currency, 'the default currency'), coalesce(taken.currency, 'the default currency'))
FROM seckill_wins AS win
JOIN (SELECT claim_id, currency FROM seckill_waiters UNION ALL SELECT claim_id, currency FROM seckill_entries) AS taken
  ON claim_id = order_id
WHERE win.currency IS DISTINCT FROM taken.currency
UNION ALL
SELECT 'seckill ' || seckill_id, format('one person has won it with the orders %s', string_agg(order_id::text, ' and ' ORDER BY order_id))
FROM seckill_wins WHERE person IS NOT NULL GROUP BY seckill_id, person HAVING count(*) > 1
ORDER BY subject, detail
