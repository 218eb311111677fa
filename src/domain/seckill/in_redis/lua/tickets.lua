-- Reads many customers' tickets. ARGV: the customers.
-- Returns the epoch, 1 if the sale has ended, and for each customer their ticket and their place on
-- their item's waitlist, if they have them. Returns nil while the sale waits to be rebuilt.
local sale = load_sale_with_tickets()
if not sale then
  return nil
end

-- By item: what must be added to a rank in the sorted set to make it a place, from 1.
local offsets = {}

local function place(customer)
  local score = (sale.items or 1) > 1 and redis.call('ZSCORE', waitlist, customer) or 0
  local item = math.floor(score / SCORES_PER_ITEM)
  offsets[item] = offsets[item]
    or count(sale, 'entrants', item) + 1 - redis.call('ZCOUNT', waitlist, 0, score_range(item) - 1)
  local rank = redis.call('ZRANK', waitlist, customer)
  return rank and rank + offsets[item]
end

local found = {}
for index, ticket in ipairs(redis.call('HMGET', tickets, unpack(ARGV))) do
  local is_waiting = ticket and string.find(ticket, '^WAITLISTED') ~= nil
  found[index] = { ticket, is_waiting and place(ARGV[index]) }
end
return { sale.epoch, sale.ended and 1 or 0, found }
