-- Brings the sale up to one version of its row in Postgres, and serves the waitlist from whatever
-- stock that frees. It can be run any number of times, with rows in any order.
-- ARGV: the epoch; the version; '', or at the end of a rebuild the
-- JSON `[tickets loaded, counters]`; the admitted units that Postgres has made orders for; the count of
-- syncs that the caller last saw in this epoch; then the row's fields and their values.
-- Returns what the reconciler must do next, how many waiters were admitted, and the count of syncs.
local epoch, version, rebuilt = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local confirmed, syncs_seen, FIRST_FIELD = tonumber(ARGV[4]), tonumber(ARGV[5]), 6
local MOST_SERVED_AT_ONCE, RESEND_AFTER_MS, LINGER_MS = 2000, 5000, 30000

if rebuilt ~= '' and redis.call('HGET', state, 'epoch') ~= epoch then
  local loaded, counters = unpack(cjson.decode(rebuilt))
  -- Redis may have been flushed while the tickets were being loaded.
  if redis.call('HLEN', tickets) == loaded then
    redis.call('HSET', state, 'epoch', epoch, 'run_id', server_run_id(), 'version', version, 'durable', 1)
    redis.call('HSET', state, unpack(ARGV, FIRST_FIELD))
    for name, value in pairs(counters) do
      redis.call('HSET', state, name, value)
    end
  end
end

-- A snapshot holds both counters of syncs. Without a run id, it is given away by a lower count than
-- the caller has seen or, if the caller is new, by missing winners.
local function is_old_snapshot(sale)
  local admitted = 0
  for item = 0, (sale.items or 1) - 1 do
    admitted = admitted + count(sale, 'admitted', item)
  end
  return sale.run_id == '' and ((sale.syncs or 0) < syncs_seen or admitted < confirmed)
end

local sale, served = load_sale_with_tickets(), 0
if not sale or sale.epoch ~= epoch or is_old_snapshot(sale) then
  return { 'REBUILD', 0, 0 }
end
-- A state without `items` was built by Rushcart 0.1.
if sale.version < version or (sale.version == version and not sale.items) then
  redis.call('HSET', state, 'version', version, unpack(ARGV, FIRST_FIELD))
  sale = load_sale()
end

local syncs = redis.call('HINCRBY', state, 'syncs', 1)
redis.set_repl(redis.REPL_NONE)
redis.call('HSET', state, 'local_syncs', syncs)
redis.set_repl(redis.REPL_ALL)

if sale.durable ~= 1 then
  -- Those who joined during the upgrade are sent to Postgres now.
  sale.durable = 1
  redis.call('HSET', state, 'durable', 1)
  local waiting = redis.call('ZRANGE', waitlist, 0, -1, 'WITHSCORES')
  for index = 1, #waiting, 2 do
    local _, claim = load_ticket(waiting[index])
    record_position(sale, claim, waiting[index + 1] % SCORES_PER_ITEM)
  end
end

local function serve(item)
  local units = math.min(available(sale, item) - count(sale, 'entrants', item), MOST_SERVED_AT_ONCE - served)
  if units <= 0 then
    return
  end
  local first, last = score_range(item)
  for _, customer in ipairs(redis.call('ZRANGE', waitlist, first, last, 'BYSCORE', 'LIMIT', 0, units)) do
    local _, claim = load_ticket(customer)
    redis.call('ZREM', waitlist, customer)
    admit(customer, claim, item, 1)
    served = served + 1
  end
end

if not sale.ended and sale.paused == 0 then
  for item = 0, (sale.items or 1) - 1 do
    serve(item)
  end
end

if redis.call('XLEN', stream) > 0 then
  -- The oldest entry has not been settled for a while, so its message was lost: relay the stream again.
  if now - (sale.progress_at or now) > RESEND_AFTER_MS then
    redis.call('HDEL', state, 'relayed', 'progress_at')
  end
elseif sale.ended then
  -- The keys linger to answer the last of the crowd, and retries by winners.
  redis.call('HSET', state, 'stopped', 1)
  for _, key in ipairs(KEYS) do
    redis.call('PEXPIRE', key, LINGER_MS, 'NX')
  end
  return { 'CLOSE', served, syncs }
end
return { 'NOTHING', served, syncs }
