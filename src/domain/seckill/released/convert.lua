-- Converts a sale's state from the format of Rushcart 0.1 or 0.2. The caller has made sure that
-- Postgres has, or will get, the sale's waiters. Repeating it changes nothing. The arguments are
-- the names and values of the fields that are copied from Postgres.
local epoch, format = unpack(redis.call('HMGET', state_key, 'epoch', 'format'))
if not epoch or format then
  return
end

-- Add only the missing fields, which are those that 0.1 lacked. The next sync updates the others.
for index = 1, #ARGV, 2 do
  redis.call('HSETNX', state_key, ARGV[index], ARGV[index + 1])
end
redis.call('HDEL', state_key, 'durable')
redis.call('HSET', state_key, 'format', STATE_FORMAT)
