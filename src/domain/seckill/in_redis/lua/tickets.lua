-- Reads the tickets of many customers.
-- Returns the epoch, 1 if the sale has ended, and a list with each customer's ticket and place on
-- the waitlist, either of which may be nil. Returns nil while the sale waits to be rebuilt.
local customers = ARGV

local sale = load_trusted_sale()
if not sale then
  return nil
end

local function item_awaited_by(customer)
  if sale.items == 1 then
    return 0
  end
  local score = redis.call('ZSCORE', waitlist_key, customer)
  return math.floor(score / SCORES_PER_ITEM)
end

-- For each item, the offset that turns a ZRANK into the place that a customer is shown. ZRANK
-- starts at 0, includes the waiters for lower-numbered items, and omits a draw's entrants, who come
-- first.
local rank_offsets = {}

-- Returns the customer's place among those who wait for the same item, from 1; or false.
local function place_of(customer)
  local rank = redis.call('ZRANK', waitlist_key, customer)
  if not rank then
    return false
  end
  local item = item_awaited_by(customer)
  if not rank_offsets[item] then
    local waiting_for_earlier_items = redis.call('ZCOUNT', waitlist_key, 0, lowest_score(item) - 1)
    rank_offsets[item] = 1 - waiting_for_earlier_items + item_count(sale, 'entrants', item)
  end
  return rank + rank_offsets[item]
end

local found = {}
for index, ticket in ipairs(redis.call('HMGET', tickets_key, unpack(customers))) do
  local is_waiting = ticket and string.find(ticket, '^WAITLISTED') ~= nil
  found[index] = { ticket, is_waiting and place_of(customers[index]) }
end
return { sale.epoch, sale.has_ended and 1 or 0, found }
