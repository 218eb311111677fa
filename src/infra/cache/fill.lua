-- Stores a cache entry unless a newer one is there, and releases the key's load lock if the caller
-- still holds it. Returns 1 if the entry was stored.
local entry_key = KEYS[1]
local lock_key = KEYS[2]
local version = tonumber(ARGV[1])
local text = ARGV[2]
local ttl_ms = tonumber(ARGV[3])
-- The owner is empty if the caller took no lock.
local lock_owner = ARGV[4]

if lock_owner ~= '' and redis.call('GET', lock_key) == lock_owner then
  redis.call('DEL', lock_key)
end

-- An entry begins with "[version,".
local stored_start = redis.call('GETRANGE', entry_key, 0, 20)
local stored_version = tonumber(string.match(stored_start, '^%[(%d+),'))
if stored_version and stored_version > version then
  return 0
end

-- A pinned key keeps its longer TTL.
redis.call('SET', entry_key, text, 'PX', math.max(ttl_ms, redis.call('PTTL', entry_key)))
return 1
