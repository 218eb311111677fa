-- Settles stream entries that Postgres has processed: removes them from the stream, and updates
-- their tickets. Repeating it changes nothing. Returns how many entries are left in the stream.
local epoch = ARGV[1]
-- The other arguments are each entry's id, customer, claim id and settlement, which is CONFIRMED,
-- RECORDED or REJECTED.
local FIRST_ENTRY_ARG = 2
local ARGS_PER_ENTRY = 4

local present_epoch, unsettled = unpack(redis.call('HMGET', state_key, 'epoch', 'unsettled'))
if present_epoch ~= epoch then
  return 0
end

local function oldest_entry_id()
  local entry = redis.call('XRANGE', stream_key, '-', '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

-- Marks these customers' tickets as confirmed, if they are queued and are still for these claims.
-- Nearly every entry ends here, so all of them share two commands.
local function confirm(customers, claim_ids)
  if #customers == 0 then
    return
  end
  local queued = ticket_text('QUEUED', '')
  local changes = {}
  for index, ticket in ipairs(redis.call('HMGET', tickets_key, unpack(customers))) do
    local is_queued = ticket and string.sub(ticket, 1, #queued) == queued
    -- Searching for the id as plain text is several times faster than decoding the claim.
    if is_queued and string.find(ticket, claim_ids[index], 1, true) then
      changes[#changes + 1] = customers[index]
      changes[#changes + 1] = ticket_text('CONFIRMED', string.sub(ticket, #queued + 1))
    end
  end
  if #changes > 0 then
    redis.call('HSET', tickets_key, unpack(changes))
  end
end

-- Deletes a ticket, and gives back the units or the place that it held.
local function reject(customer, claim_id)
  local status, claim_json = load_ticket(customer)
  local claim = status and cjson.decode(claim_json)
  -- The customer may have left and taken another ticket since.
  if not claim or claim.id ~= claim_id or status == 'CONFIRMED' then
    return
  end
  redis.call('ZREM', waitlist_key, customer)
  redis.call('HDEL', tickets_key, customer)
  count_lost_ticket(customer)
  if status == 'QUEUED' then
    redis.call('HINCRBY', state_key, item_field('admitted', item_of(claim)), -claim.quantity)
  end
end

local entry_ids = {}
local winners = {}
local winning_claim_ids = {}
for first = FIRST_ENTRY_ARG, #ARGV, ARGS_PER_ENTRY do
  local entry_id, customer, claim_id, settlement = unpack(ARGV, first, first + ARGS_PER_ENTRY - 1)
  entry_ids[#entry_ids + 1] = entry_id
  if settlement == 'CONFIRMED' then
    winners[#winners + 1] = customer
    winning_claim_ids[#winners] = claim_id
  elseif settlement == 'REJECTED' then
    reject(customer, claim_id)
  end
end

local oldest_before = oldest_entry_id()
local removed = #entry_ids > 0 and redis.call('XDEL', stream_key, unpack(entry_ids)) or 0
confirm(winners, winning_claim_ids)
-- After a resend, an entry can be settled before it is taken again, and so without being counted.
redis.call('HSET', state_key, 'unsettled', math.max((tonumber(unsettled) or 0) - removed, 0))

-- Reset the resend timer only if the oldest entry was settled. Otherwise a steady flow of later
-- buyers would keep an entry whose message was lost from ever being resent.
local oldest_after = oldest_entry_id()
if not oldest_after then
  redis.call('HDEL', state_key, 'progress_at')
elseif oldest_after ~= oldest_before then
  redis.call('HSET', state_key, 'progress_at', now_ms)
end
return redis.call('XLEN', stream_key)
