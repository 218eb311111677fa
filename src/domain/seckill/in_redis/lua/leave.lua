-- Takes a customer off the waitlist. Returns the ticket that they had, whatever its status, in a
-- list that is empty if they had none. Returns nil while the sale waits to be rebuilt.
local customer = ARGV[1]

local sale = load_sale_with_tickets()
if not sale then
  return nil
end
local status, claim = load_ticket(customer)
if not status then
  return {}
end
if redis.call('ZREM', waitlist, customer) == 1 then
  record_position(sale, claim, 0)
  if sale.durable == 1 then
    -- It stays, so that a reader is told why before Postgres knows.
    redis.call('HSET', tickets, customer, 'REJECTED ' .. claim)
  else
    redis.call('HDEL', tickets, customer)
  end
end
return { status .. ' ' .. claim }
