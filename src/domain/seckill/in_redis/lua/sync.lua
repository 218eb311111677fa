-- Copies a version of the sale from Postgres unless Redis has a newer one, admits waiters to any
-- free units, and reports whether the sale must be rebuilt or closed. It can be run any number of
-- times, with versions in any order. Returns `Synced` as JSON.
local epoch = ARGV[1]
local version = tonumber(ARGV[2])
-- The admitted units that Postgres has made orders for.
local confirmed_units = tonumber(ARGV[3])
-- The highest value of the `syncs` counter that the caller has seen in this epoch.
local syncs_seen = tonumber(ARGV[4])
-- A `Rebuild` if this call finishes one, and otherwise null.
local rebuild = cjson.decode(ARGV[5])
-- The other arguments are the names and values of the fields that are copied from Postgres.
local FIRST_FIELD_ARG = 6

-- Redis serves nobody else while a script runs, so a long waitlist takes several calls.
local MOST_WAITERS_AT_ONCE = 2000
local RESEND_AFTER_MS = 5000
local KEEP_ENDED_SALE_MS = 30000

local function copy_fields()
  redis.call('HSET', state_key, 'version', version, unpack(ARGV, FIRST_FIELD_ARG))
end

-- Writes the state of a sale whose tickets the caller has just loaded.
local function finish_rebuild()
  local is_finished = redis.call('HGET', state_key, 'epoch') == epoch
  local was_flushed_meanwhile = redis.call('HLEN', tickets_key) ~= rebuild.tickets_loaded
  if is_finished or was_flushed_meanwhile then
    return
  end
  redis.call('HSET', state_key, 'format', STATE_FORMAT, 'epoch', epoch, 'run_id', server_run_id())
  copy_fields()
  for name, value in pairs(rebuild.counters) do
    redis.call('HSET', state_key, name, value)
  end
end

-- Whether Redis has loaded an old snapshot. A snapshot holds both `syncs` and `local_syncs`, so
-- `may_have_lost_writes` misses this case if there is no run id, or if the server did not restart.
-- A primary that fails over and back keeps its run id, and has its replica's data.
--
-- The sign is that `syncs` is lower than the caller has seen. Without a run id there is a second
-- one, for a caller that restarted along with Redis: fewer units are admitted than have orders.
local function is_old_snapshot(sale)
  if (sale.syncs or 0) < syncs_seen then
    return true
  end
  if sale.run_id ~= '' then
    return false
  end
  local admitted_units = 0
  for item = 0, sale.items - 1 do
    admitted_units = admitted_units + item_count(sale, 'admitted', item)
  end
  return admitted_units < confirmed_units
end

-- Increments `syncs`, copies it to the unreplicated `local_syncs`, and returns it.
local function count_sync()
  local syncs = redis.call('HINCRBY', state_key, 'syncs', 1)
  redis.set_repl(redis.REPL_NONE)
  redis.call('HSET', state_key, 'local_syncs', syncs)
  redis.set_repl(redis.REPL_ALL)
  return syncs
end

-- Admits waiters to one unit each, and returns how many. A draw's entrants come first, so a unit is
-- left for each of them.
local function serve_waitlist(sale)
  local served = 0
  for item = 0, sale.items - 1 do
    local free_units = available_units(sale, item) - item_count(sale, 'entrants', item)
    local most = math.min(free_units, MOST_WAITERS_AT_ONCE - served)
    if most > 0 then
      local customers = redis.call(
        'ZRANGE', waitlist_key, lowest_score(item), highest_score(item), 'BYSCORE', 'LIMIT', 0, most
      )
      for _, customer in ipairs(customers) do
        local _, claim_json = load_ticket(customer)
        redis.call('ZREM', waitlist_key, customer)
        admit(customer, claim_json, item, 1)
      end
      served = served + #customers
    end
  end
  return served
end

-- If the oldest entry stays unsettled for too long, assume that its message was lost. Deleting
-- `relayed` makes the relay start again from the beginning of the stream.
local function resend_if_stuck(sale)
  if sale.progress_at and now_ms - sale.progress_at > RESEND_AFTER_MS then
    redis.call('HDEL', state_key, 'relayed', 'unsettled', 'progress_at')
  end
end

-- Stops admission, and lets the keys expire. They stay for a short while, so that Redis can still
-- answer late buyers and winners who retry.
local function stop_and_expire()
  redis.call('HSET', state_key, 'stopped', 1)
  for _, key in ipairs(KEYS) do
    redis.call('PEXPIRE', key, KEEP_ENDED_SALE_MS, 'NX')
  end
end

if rebuild ~= cjson.null then
  finish_rebuild()
end
local sale = load_trusted_sale()
if not sale or sale.epoch ~= epoch or is_old_snapshot(sale) then
  return cjson.encode({ next_step = 'REBUILD', waiters_admitted = 0, stream_length = 0, syncs = 0 })
end
if sale.version < version then
  copy_fields()
  sale = load_sale()
end

local synced = { next_step = 'NOTHING', waiters_admitted = 0, syncs = count_sync() }
if not sale.has_ended and not sale.is_paused then
  synced.waiters_admitted = serve_waitlist(sale)
end
synced.stream_length = redis.call('XLEN', stream_key)
if synced.stream_length > 0 then
  resend_if_stuck(sale)
elseif sale.has_ended and sale.owes_draw ~= 1 then
  -- A sale that ends while its draw is sealed keeps its keys, since it closes only after the draw.
  stop_and_expire()
  synced.next_step = 'CLOSE'
end
return cjson.encode(synced)
