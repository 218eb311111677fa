-- Replaces a guest cart and stores the change's receipt. Returns 1, or returns 0 and changes
-- nothing if the cart has been written since the caller read it.
local cart = KEYS[1]
local receipt = KEYS[2]

local expected_revision = ARGV[1] -- This is '' if the caller found no cart.
local cart_ttl_ms = ARGV[2]
local receipt_fingerprint = ARGV[3]
local receipt_ttl_ms = ARGV[4] -- This is '0' if the change has no receipt.
local FIRST_FIELD = 5 -- The remaining arguments are pairs of a field and its value.

if (redis.call('HGET', cart, 'revision') or '') ~= expected_revision then
  return 0
end

-- Redis checks its memory limit only at a script's first write, and always allows DEL. This HSET
-- comes first so that a full Redis refuses the script.
redis.call('HSET', cart, 'revision', '')
redis.call('DEL', cart)
for index = FIRST_FIELD, #ARGV, 2 do
  redis.call('HSET', cart, ARGV[index], ARGV[index + 1])
end
redis.call('PEXPIRE', cart, cart_ttl_ms)
if receipt_ttl_ms ~= '0' then
  redis.call('SET', receipt, receipt_fingerprint, 'PX', receipt_ttl_ms)
end
return 1
