-- Tries to take the lock for loading a key. Returns the entry that Redis now holds, if any, and 1
-- if the caller has the lock.
local entry_key = KEYS[1]
local lock_key = KEYS[2]
local lock_owner = ARGV[1]
local lock_ttl_ms = ARGV[2]
local now_ms = tonumber(ARGV[3])

-- An entry begins with "[version,stale_at_ms,". If it is fresh, somebody else has just loaded it.
local text = redis.call('GET', entry_key)
local stale_at_ms = text and tonumber(string.match(text, '^%[%d+,(%d+),'))
if stale_at_ms and stale_at_ms > now_ms then
  return { text, 0 }
end

redis.call('SET', lock_key, lock_owner, 'NX', 'PX', lock_ttl_ms)
return { text, redis.call('GET', lock_key) == lock_owner and 1 or 0 }
