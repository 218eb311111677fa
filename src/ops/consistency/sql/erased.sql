-- The orders, events and tickets of an erased customer hold no personal data, and no such order is unpaid.
WITH erased AS (SELECT id AS customer_id FROM customers WHERE email IS NULL AND subject IS NULL)
SELECT 'order ' || id AS subject, 'its customer is erased, but it is unpaid or has an address, an email, attributes or notes' AS detail
FROM orders JOIN erased USING (customer_id)
WHERE status = 'PENDING_PAYMENT' OR shipping_address <> 'null' OR attributes <> '[]' OR guest_email IS NOT NULL
   OR EXISTS (SELECT FROM order_lines WHERE order_id = orders.id AND order_lines.attributes <> '[]')
   OR EXISTS (SELECT FROM order_notes WHERE order_id = orders.id)
UNION
SELECT 'order ' || id, 'its customer is erased, but a parcel of it has tracking details'
FROM orders JOIN erased USING (customer_id) JOIN fulfillments ON order_id = id
WHERE jsonb_strip_nulls(tracking) <> '{}'
UNION
SELECT 'event ' || events.id, 'its customer is erased, but it still describes them'
FROM orders JOIN erased USING (customer_id) JOIN events ON order_id = orders.id
WHERE NOT (body::jsonb #> '{data,order}') @> jsonb_build_object(
        'customer', jsonb_build_object('id', orders.customer_id, 'email', NULL, 'subject', NULL), 'shippingAddress', NULL
    )
   OR body::jsonb #> '{data,order,attributes}' <> '[]'
   OR jsonb_path_exists(body::jsonb, '$.data.order.lines[*].attributes[*]')
   OR jsonb_path_exists(
          body::jsonb, '$.data.** ? (@.carrier != null || @.trackingNumber != null || @.trackingUrl != null)'
      )
UNION
SELECT 'event ' || id, 'its customer is erased, but it still describes their cart'
FROM events
WHERE customer_id IS NOT NULL AND body::jsonb #> '{data,cart}' <> 'null'
  AND NOT EXISTS (SELECT FROM customers WHERE id = customer_id AND (email IS NOT NULL OR subject IS NOT NULL))
UNION
SELECT 'seckill ' || seckill_id, 'a ticket of an erased customer still has a person'
FROM (
    SELECT seckill_id, customer_id, person FROM seckill_wins
    UNION ALL SELECT seckill_id, customer_id, person FROM seckill_waiters
    UNION ALL SELECT seckill_id, customer_id, person FROM seckill_entries
) AS tickets JOIN erased USING (customer_id)
WHERE person IS NOT NULL
UNION
SELECT 'seckill ' || seckill_id, 'an entry of an erased customer still describes them'
FROM (
    SELECT seckill_id, customer_id FROM seckill_entries WHERE details IS NOT NULL
    UNION ALL SELECT seckill_id, customer_id FROM seckill_disqualifications WHERE num_nonnulls(details, person, reason) > 0
) AS entries JOIN erased USING (customer_id)
ORDER BY subject
