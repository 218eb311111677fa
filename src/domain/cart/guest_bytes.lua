-- Adds one instance's counts to the bytes that guests store, and returns the total that has not
-- expired.
--
-- KEYS[1]  A hash with a field for each bucket, named by the bucket's end in Unix seconds.
-- ARGV[1]  The time now, in Unix seconds.
-- ARGV[2…] Pairs of a bucket and the bytes to add to it, which may be negative.
local buckets = KEYS[1]
local now_seconds = tonumber(ARGV[1])

for index = 2, #ARGV, 2 do
  redis.call('HINCRBY', buckets, ARGV[index], ARGV[index + 1])
end

local total_bytes = 0
local fields = redis.call('HGETALL', buckets)
for index = 1, #fields, 2 do
  local bucket = fields[index]
  local bytes = tonumber(fields[index + 1])
  if tonumber(bucket) < now_seconds then
    redis.call('HDEL', buckets, bucket)
  else
    -- A bucket can be negative if a cart's bytes were subtracted but never added, as after a lost
    -- report.
    total_bytes = total_bytes + math.max(0, bytes)
  end
end
return total_bytes
