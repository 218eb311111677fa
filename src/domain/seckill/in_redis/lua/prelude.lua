-- The start of every seckill script: the sale's keys, and the functions that the scripts share.
-- The keys have one hash tag, so a cluster keeps them on one node.

-- A hash of the sale's terms and counters. Times are Unix milliseconds, or 0 where a sale has none,
-- and flags are 0 or 1. `redis_fields` in sync.rs gives the fields that are copied from Postgres:
--
--   visible_from, early_access_at, starts_at, ends_at, pass_required, per_customer_limit,
--   awaits_draw, owes_draw, drawn, paused, stopped
--   items        how many items the sale has; they are numbered from 0
--   sku:<SKU>    the number of the item that has this SKU
--   priced:<CUR> the items that have a price in this other currency, as the sum of 2^item; every
--                script reads the whole hash, so one field serves all the items
--
-- Each item has these counters, under the names that `item_field` gives:
--
--   total, returned, sold    the units that were put on sale, given back by orders, and paid for
--   allotted     the units that a draw's entrants have won or ordered in Postgres
--   entrants     how many entrants wait in Postgres, ahead of everybody who waits here
--   admitted     the units of queued and confirmed tickets; kept by the scripts, never copied
--
-- The scripts keep the remaining fields:
--
--   format       `STATE_FORMAT`
--   epoch        the id that this copy of the sale was built under
--   version      the version of the sale that was last copied
--   joined       the position of the last customer who joined the waitlist
--   relayed      the id of the last entry of the stream that the relay has taken
--   unsettled    how many entries the relay has taken, and Postgres has not processed; never too high
--   progress_at  when the wait for the oldest relayed entry began; see `resend_if_stuck`
--   run_id, syncs, local_syncs    see `may_have_lost_writes`
local state_key = KEYS[1]
-- A hash of tickets by customer. A ticket is a status, a space, and its claim as JSON.
local tickets_key = KEYS[2]
-- A stream of the admissions and changes to the waitlist that Postgres has not recorded yet.
local stream_key = KEYS[3]
-- A sorted set of waiting customers, scored by their item and then by their position.
local waitlist_key = KEYS[4]
-- A hash from a pass's person to the customer who last took part as that person.
local people_key = KEYS[5]
-- A hash of how many tickets each customer has given up or had rejected.
local lost_tickets_key = KEYS[6]

-- A state in any other format counts as missing, until the module `released` has converted it.
local STATE_FORMAT = 3
-- A waiter's score is item * SCORES_PER_ITEM + position. It must match the constant in sync.rs.
local SCORES_PER_ITEM = 1e12

local clock = redis.call('TIME')
local now_ms = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The run id changes with a restart or a failover. It is empty where INFO is refused, as on many
-- hosted servers.
local function server_run_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
end

-- Whether Redis has restarted or failed over since the sale was built, which may have lost writes.
-- Either event changes the run id. Where there is no run id, two counters detect it: sync.lua keeps
-- `syncs` and `local_syncs` equal, but `local_syncs` is never written to a replica or to the
-- append-only file.
local function may_have_lost_writes(sale)
  return sale.syncs ~= sale.local_syncs or sale.run_id ~= server_run_id()
end

-- Returns the state's fields and the sale's phase, or nil if the sale is not in Redis.
local function load_sale()
  local fields = redis.call('HGETALL', state_key)
  local sale = {}
  for index = 1, #fields, 2 do
    local name = fields[index]
    local value = fields[index + 1]
    local is_text = name == 'epoch' or name == 'run_id'
    sale[name] = is_text and value or tonumber(value)
  end
  if sale.format ~= STATE_FORMAT then
    return nil
  end
  -- These three repeat `SaleRow::phase`, by Redis's clock.
  sale.has_started = now_ms >= sale.starts_at and sale.awaits_draw == 0
  sale.has_ended = sale.stopped == 1 or now_ms >= sale.ends_at
  sale.is_paused = sale.paused == 1
  return sale
end

-- Like `load_sale`, but also returns nil for a sale that may have lost tickets. Until it is
-- rebuilt, such a sale could tell a winner that they had lost.
local function load_trusted_sale()
  local sale = load_sale()
  if sale and not may_have_lost_writes(sale) then
    return sale
  end
end

-- The name of an item's counter in the state: `total` for the first item, then `total:1` and so on.
local function item_field(counter, item)
  return item == 0 and counter or counter .. ':' .. item
end

local function item_count(sale, counter, item)
  return sale[item_field(counter, item)]
end

-- The units of an item that no ticket holds.
local function available_units(sale, item)
  local supplied = item_count(sale, 'total', item) + item_count(sale, 'returned', item)
  local taken = item_count(sale, 'admitted', item) + item_count(sale, 'allotted', item)
  return supplied - taken
end

local function lowest_score(item)
  return item * SCORES_PER_ITEM
end

local function highest_score(item)
  return lowest_score(item + 1) - 1
end

-- How many people wait for an item: those on the Redis waitlist, plus a draw's entrants in
-- Postgres.
local function waiter_count(sale, item)
  local waiting_here = redis.call('ZCOUNT', waitlist_key, lowest_score(item), highest_score(item))
  return item_count(sale, 'entrants', item) + waiting_here
end

-- The item of a decoded claim. A claim to the first item leaves the field out.
local function item_of(claim)
  return claim.item or 0
end

local function ticket_text(status, claim_json)
  return status .. ' ' .. claim_json
end

local function save_ticket(customer, status, claim_json)
  redis.call('HSET', tickets_key, customer, ticket_text(status, claim_json))
end

-- Returns the status and the claim's JSON, or nil. The ticket of a waiter who left counts as none.
local function load_ticket(customer)
  local ticket = redis.call('HGET', tickets_key, customer) or ''
  local status, claim_json = string.match(ticket, '^(%u+) (.*)$')
  if status ~= 'REJECTED' then
    return status, claim_json
  end
end

-- Each lost ticket leaves rows in Postgres, so buy.lua limits how many a customer may have.
local function count_lost_ticket(customer)
  redis.call('HINCRBY', lost_tickets_key, customer, 1)
end

local entries_added = 0

local function add_to_stream(...)
  redis.call('XADD', stream_key, '*', ...)
  entries_added = entries_added + 1
end

-- Tells every instance if this script has added to a stream that was empty. Nobody polls an empty
-- stream, and the caller could die before it tells them itself.
local function announce_first_entries(channel, message)
  if entries_added > 0 and redis.call('XLEN', stream_key) == entries_added then
    redis.call('PUBLISH', channel, message)
  end
end

-- Takes the units, saves a QUEUED ticket, and adds the claim to the stream. A script is atomic, so
-- units are never taken without a queued claim.
local function admit(customer, claim_json, item, quantity)
  redis.call('HINCRBY', state_key, item_field('admitted', item), quantity)
  save_ticket(customer, 'QUEUED', claim_json)
  add_to_stream('claim', claim_json)
end

-- Adds a change to the waitlist to the stream, so that Postgres will record it.
local function record_position(claim_json, position)
  add_to_stream('claim', claim_json, 'position', position)
end

