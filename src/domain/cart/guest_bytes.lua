-- Adds one instance's counts to the bytes that all guests store, or those of one source, and returns
-- the total that has not expired.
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
local last_bucket = now_seconds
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
    last_bucket = math.max(last_bucket, tonumber(bucket))
  end
end

-- A source may never report again, so its hash must go by itself when its last bucket ends.
if #ARGV > 1 then
  redis.call('PEXPIRE', buckets, (last_bucket - now_seconds + 1) * 1000)
end
return total_bytes
