-- Converts a sale's state from the format of Rushcart 0.1 or 0.2. The caller has made sure that
-- Postgres has, or will get, the sale's waiters. Repeating it changes nothing.
-- The waiters whom Postgres has rejected, because it could not store them.
local rejected_customers = cjson.decode(ARGV[1])
-- The other arguments are the names and values of the fields that are copied from Postgres.
local FIRST_FIELD_ARG = 2

local epoch, format = unpack(redis.call('HMGET', state_key, 'epoch', 'format'))
if not epoch or format then
  return
end

-- Add only the missing fields, which are those that 0.1 lacked. The next sync updates the others.
for index = FIRST_FIELD_ARG, #ARGV, 2 do
  redis.call('HSETNX', state_key, ARGV[index], ARGV[index + 1])
end
for _, customer in ipairs(rejected_customers) do
  redis.call('ZREM', waitlist_key, customer)
  redis.call('HDEL', tickets_key, customer)
end
redis.call('HDEL', state_key, 'durable')
redis.call('HSET', state_key, 'format', STATE_FORMAT)
