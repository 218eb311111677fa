-- Settles stream entries that Postgres has processed: removes them from the stream, and updates
-- their tickets. Repeating it changes nothing. Returns how many entries are left in the stream.
local epoch = ARGV[1]
-- The other arguments are those of `settle`, for each entry in turn.
local FIRST_ENTRY_ARG = 2
local ARGS_PER_ENTRY = 4

if redis.call('HGET', state_key, 'epoch') ~= epoch then
  return 0
end

local function oldest_entry_id()
  local entry = redis.call('XRANGE', stream_key, '-', '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

-- Deletes a ticket, and gives back the units or the place that it held.
local function delete_ticket(customer, status, claim)
  if status == 'QUEUED' then
    redis.call('HINCRBY', state_key, item_field('admitted', item_of(claim)), -claim.quantity)
  end
  redis.call('ZREM', waitlist_key, customer)
  redis.call('HDEL', tickets_key, customer)
end

-- `settlement` is CONFIRMED, RECORDED or REJECTED.
local function settle(entry_id, customer, claim_id, settlement)
  local was_in_stream = redis.call('XDEL', stream_key, entry_id) == 1
  local status, claim_json = load_ticket(customer)
  if not was_in_stream or not status then
    return
  end
  if settlement == 'CONFIRMED' then
    save_ticket(customer, 'CONFIRMED', claim_json)
  elseif settlement == 'REJECTED' and status ~= 'CONFIRMED' then
    -- The customer may have left and taken another ticket since.
    local claim = cjson.decode(claim_json)
    if claim.id == claim_id then
      delete_ticket(customer, status, claim)
    end
  end
end

local oldest_before = oldest_entry_id()
for first = FIRST_ENTRY_ARG, #ARGV, ARGS_PER_ENTRY do
  settle(unpack(ARGV, first, first + ARGS_PER_ENTRY - 1))
end

-- Reset the resend timer only if the oldest entry was settled. Otherwise a steady flow of later
-- buyers would keep an entry whose message was lost from ever being resent.
local oldest_after = oldest_entry_id()
if not oldest_after then
  redis.call('HDEL', state_key, 'progress_at')
elseif oldest_after ~= oldest_before then
  redis.call('HSET', state_key, 'progress_at', now_ms)
end
return redis.call('XLEN', stream_key)
