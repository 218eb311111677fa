-- Precedes each script in this folder. A sale's keys share one hash tag.
--
--   state     a hash: the sale's terms and counters, and the epoch that it was built under
--   tickets   a hash by customer: a status, a space, and the claim as JSON
--   stream    admissions and changes to the waitlist that Postgres has not recorded yet
--   waitlist  customers, scored by their item and then by when they joined
--   people    a hash from a pass's person to the customer who last took part as that person
--
-- Rushcart 0.1 uses the same keys during an upgrade. So a field that it does not write has a
-- default here, and a sale of one item looks as it did there.
local state, tickets, stream, waitlist, people = unpack(KEYS)

-- Each item has this range of the waitlist's scores. `SCORES_PER_ITEM` in sync.rs is the same.
local SCORES_PER_ITEM = 1e12

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Changes with a restart or a failover. It is empty where INFO is refused, as on many hosted servers.
local function server_run_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
end

-- A restart or a failover may have lost writes. The run id tells of both, and so do two counters
-- that sync.lua keeps equal: `local_syncs` reaches neither a replica nor the append-only file.
local function may_have_lost_writes(sale)
  return sale.syncs ~= sale.local_syncs or sale.run_id ~= server_run_id()
end

-- Returns nil if the sale is not in Redis.
local function load_sale()
  local fields, sale = redis.call('HGETALL', state), {}
  for index = 1, #fields, 2 do
    local name, value = fields[index], fields[index + 1]
    sale[name] = (name == 'epoch' or name == 'run_id') and value or tonumber(value)
  end
  if not sale.epoch then
    return nil
  end
  sale.ended = sale.stopped == 1 or now >= sale.ends_at
  sale.started = sale.ended or (now >= sale.starts_at and sale.awaits_draw ~= 1)
  return sale
end

-- The same, and nil too until a sale that may have lost tickets is rebuilt. It would tell a winner
-- that they had lost.
local function load_sale_with_tickets()
  local sale = load_sale()
  return sale and not may_have_lost_writes(sale) and sale or nil
end

-- The name of an item's counter in the state. Items are numbered from 0.
local function item_field(name, item)
  return item == 0 and name or name .. ':' .. item
end

local function count(sale, name, item)
  return sale[item_field(name, item)] or 0
end

-- `allotted` are the units that Postgres has given to a draw's entrants.
local function available(sale, item)
  return count(sale, 'total', item) + count(sale, 'returned', item)
    - count(sale, 'admitted', item) - count(sale, 'allotted', item)
end

local function score_range(item)
  return item * SCORES_PER_ITEM, (item + 1) * SCORES_PER_ITEM - 1
end

-- A draw's entrants wait in Postgres, ahead of everybody who waits here.
local function waiters(sale, item)
  return count(sale, 'entrants', item) + redis.call('ZCOUNT', waitlist, score_range(item))
end

-- Returns the status and the claim, or nil. The ticket of a waiter who left counts as none.
local function load_ticket(customer)
  local status, claim = string.match(redis.call('HGET', tickets, customer) or '', '^(%u+) (.*)$')
  if status ~= 'REJECTED' then
    return status, claim
  end
end

-- Taking the stock and queueing the claim are one step, so no crash can fall between them.
local function admit(customer, claim, item, quantity)
  redis.call('HINCRBY', state, item_field('admitted', item), quantity)
  redis.call('HSET', tickets, customer, 'QUEUED ' .. claim)
  redis.call('XADD', stream, '*', 'claim', claim)
end

-- Sends a change of the waitlist to Postgres: the waiter's position, or 0 if they left. Rushcart 0.1
-- would take the entry for an admission, so this waits until sync.lua has made the sale durable.
local function record_position(sale, claim, position)
  if sale.durable == 1 then
    redis.call('XADD', stream, '*', 'claim', claim, 'position', position)
  end
end
