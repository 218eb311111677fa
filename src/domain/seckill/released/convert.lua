-- Brings a state that Rushcart 0.1 or 0.2 wrote into the present format. The caller has made sure
-- that Postgres has, or will get, the sale's waiters. Repeating it changes nothing.
-- The arguments are the names and values of the fields that are copied from Postgres.
local epoch, format = unpack(redis.call('HMGET', state_key, 'epoch', 'format'))
if not epoch or format then
  return
end

-- Only the fields that 0.1 did not know are added. The next sync brings the others up to date.
for index = 1, #ARGV, 2 do
  redis.call('HSETNX', state_key, ARGV[index], ARGV[index + 1])
end
redis.call('HDEL', state_key, 'durable')
redis.call('HSET', state_key, 'format', STATE_FORMAT)
