-- Returns the next stream entries for the relay to publish, and marks them as relayed. They stay in
-- the stream until settle.lua removes them.
--
-- The reply is the epoch and a list with each entry's id, claim and waitlist position; or nil if
-- there is nothing to take. An admission has no position.
local most_at_once = ARGV[1]
local most_unsettled = tonumber(ARGV[2])

local epoch, last_relayed_id, unsettled =
  unpack(redis.call('HMGET', state_key, 'epoch', 'relayed', 'unsettled'))
unsettled = tonumber(unsettled) or 0
if not epoch or unsettled >= most_unsettled then
  return nil
end
local start = last_relayed_id and '(' .. last_relayed_id or '-'
local entries = redis.call('XRANGE', stream_key, start, '+', 'COUNT', most_at_once)
if #entries == 0 then
  return nil
end

local taken = {}
local last_id
for index, entry in ipairs(entries) do
  local id, fields = unpack(entry)
  -- The fields are names and values in turn.
  local _, claim_json, _, position = unpack(fields)
  taken[index] = { id, claim_json, position or false }
  last_id = id
end
redis.call('HSET', state_key, 'relayed', last_id, 'unsettled', unsettled + #entries)
redis.call('HSETNX', state_key, 'progress_at', now_ms)
return { epoch, taken }
