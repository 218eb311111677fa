-- Decides attempts to buy, or to join the waitlist, in their order. A refusal writes nothing.
-- ARGV: the longest waitlist; 1 if the caller has made sure that no buyer has an entry in the
-- sale's draw; then the arguments of `decide` for each attempt.
-- Returns for each attempt its verdict, the customer's ticket if they have one, and a number that
-- goes with the verdict. Returns no verdicts if the entries must be checked first, and nil while
-- the sale waits to be rebuilt.
local longest_waitlist, entries_checked = tonumber(ARGV[1]), ARGV[2] == '1'
local FIRST, PER_ATTEMPT = 3, 6

local sale = load_sale_with_tickets()
if not sale then
  return nil
elseif sale.drawn == 1 and not sale.ended and not entries_checked then
  return {}
end
if not sale.items then
  -- Rushcart 0.1 built this state, and sync.lua has yet to add the SKUs.
  for first = FIRST, #ARGV, PER_ATTEMPT do
    if ARGV[first + 2] ~= '' then
      return nil
    end
  end
end

local function find_item(sku)
  if sku ~= '' then
    return sale['sku:' .. sku]
  end
  return (sale.items or 1) == 1 and 0 or nil
end

-- A resent script has the same claim, and a client's retry has the same key.
local function is_repeat(claim, old_claim)
  local new, old = cjson.decode(claim), cjson.decode(old_claim)
  return new.id == old.id or (new.key_hash ~= cjson.null and new.key_hash == old.key_hash)
end

local function why_closed(pass)
  local in_early_access = (sale.early_access_at or 0) > 0 and now >= sale.early_access_at
  if not sale.started and not (in_early_access and pass == 'VALID') then
    return in_early_access and pass == 'INVALID' and 'NOT_ELIGIBLE' or 'NOT_STARTED'
  end
  return sale.ended and 'ENDED' or sale.paused == 1 and 'PAUSED' or nil
end

-- A person is free again once their ticket is rejected.
local function has_ticket(person)
  local customer = redis.call('HGET', people, person)
  local _, claim = load_ticket(customer or '')
  return claim ~= nil and cjson.decode(claim).person == person
end

-- By item: the units that nobody holds or waits for. It is negative while people wait.
local spare = {}

local function decide(customer, claim, sku, quantity, will_wait, pass)
  if now < (sale.visible_from or 0) then
    return 'HIDDEN', false
  end
  local item, status, old_claim = find_item(sku), load_ticket(customer)
  local ticket = status ~= nil and status .. ' ' .. old_claim
  if status and is_repeat(claim, old_claim) then
    return 'REPEATED', ticket, item or -1
  end

  quantity, will_wait = tonumber(quantity), will_wait == '1'
  local closed = why_closed(pass)
  if closed then
    return closed, ticket
  elseif not item then
    return 'UNKNOWN_ITEM', ticket
  elseif status == 'WAITLISTED' and (cjson.decode(old_claim).item or 0) == item then
    return will_wait and 'REPEATED' or 'SOLD_OUT', ticket, item
  elseif status then
    return 'ALREADY_PARTICIPATED', ticket
  elseif sale.pass_required == 1 and pass ~= 'VALID' then
    return 'NOT_ELIGIBLE', false
  end
  local person = sale.pass_required == 1 and cjson.decode(claim).person
  if person and has_ticket(person) then
    return 'ALREADY_PARTICIPATED', false
  elseif quantity > sale.per_customer_limit then
    return 'LIMIT_EXCEEDED', false, sale.per_customer_limit
  end

  -- Nobody gets past those who wait.
  spare[item] = spare[item] or available(sale, item) - waiters(sale, item)
  local is_admitted = quantity <= spare[item]
  if not is_admitted then
    if spare[item] > 0 then
      return 'INSUFFICIENT_STOCK', false, spare[item]
    elseif not will_wait then
      return 'SOLD_OUT', false
    elseif redis.call('ZCARD', waitlist) >= longest_waitlist then
      return 'WAITLIST_FULL', false
    end
  end

  spare[item] = spare[item] - quantity
  if item > 0 then
    claim = string.sub(claim, 1, -2) .. ',"item":' .. item .. '}'
  end
  if person then
    redis.call('HSET', people, person, customer)
  end
  if is_admitted then
    admit(customer, claim, item, quantity)
    return 'ADMITTED', 'QUEUED ' .. claim
  end
  local position = redis.call('HINCRBY', state, 'joined', 1)
  redis.call('ZADD', waitlist, item * SCORES_PER_ITEM + position, customer)
  redis.call('HSET', tickets, customer, 'WAITLISTED ' .. claim)
  record_position(sale, claim, position)
  return 'WAITLISTED', 'WAITLISTED ' .. claim
end

local answers = {}
for first = FIRST, #ARGV, PER_ATTEMPT do
  local verdict, ticket, number = decide(unpack(ARGV, first, first + PER_ATTEMPT - 1))
  answers[#answers + 1] = { verdict, ticket, number or 0 }
end
return answers
