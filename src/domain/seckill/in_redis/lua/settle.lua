-- Removes entries that Postgres has dealt with from the stream, and brings their tickets up to
-- date. Repeating it changes nothing.
-- ARGV: the epoch, then for each entry its id, its customer, its claim's id and the outcome.
-- Returns how many entries are left.
if redis.call('HGET', state, 'epoch') ~= ARGV[1] then
  return 0
end

local function oldest_entry()
  local entry = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

local function reject(customer, claim_id, status, claim)
  local held = cjson.decode(claim)
  if held.id ~= claim_id or status == 'CONFIRMED' then
    return
  elseif status == 'QUEUED' then
    redis.call('HINCRBY', state, item_field('admitted', held.item or 0), -held.quantity)
  end
  redis.call('ZREM', waitlist, customer)
  redis.call('HDEL', tickets, customer)
end

local oldest = oldest_entry()
for index = 2, #ARGV, 4 do
  local entry, customer, claim_id, outcome = unpack(ARGV, index, index + 3)
  local status, claim = load_ticket(customer)
  if redis.call('XDEL', stream, entry) == 1 and status then
    if outcome == 'CONFIRMED' then
      redis.call('HSET', tickets, customer, 'CONFIRMED ' .. claim)
    elseif outcome == 'REJECTED' then
      reject(customer, claim_id, status, claim)
    end
  end
end

-- Only the oldest entry counts as progress, or later buyers would hide one whose message was lost.
local oldest_left = oldest_entry()
if not oldest_left then
  redis.call('HDEL', state, 'progress_at')
elseif oldest_left ~= oldest then
  redis.call('HSET', state, 'progress_at', now)
end
return redis.call('XLEN', stream)
