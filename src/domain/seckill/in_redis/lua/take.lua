-- Hands the relay the next entries of the stream that nobody has relayed. They stay in the stream
-- until settle.lua removes them. ARGV: the most to take, and the most that may be on their way.
-- Returns the epoch, and each entry's id, claim and position; or nil if there is nothing to take.
local most, window = ARGV[1], tonumber(ARGV[2])

local epoch, relayed = unpack(redis.call('HMGET', state, 'epoch', 'relayed'))
local is_window_full = relayed and redis.call('XLEN', stream) > window
  and #redis.call('XRANGE', stream, '-', relayed, 'COUNT', window) == window
if not epoch or is_window_full then
  return nil
end
local entries = redis.call('XRANGE', stream, relayed and '(' .. relayed or '-', '+', 'COUNT', most)
if #entries == 0 then
  return nil
end

redis.call('HSET', state, 'relayed', entries[#entries][1])
redis.call('HSETNX', state, 'progress_at', now)
local taken = {}
for index, entry in ipairs(entries) do
  local id, fields = entry[1], entry[2]
  taken[index] = { id, fields[2], fields[4] or false }
end
return { epoch, taken }
