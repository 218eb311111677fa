-- Decides a batch of attempts to buy or to join the waitlist, in order. A refusal writes nothing.
-- Returns a `BuyReply` as JSON, or nil while the sale waits to be rebuilt.
local longest_waitlist = tonumber(ARGV[1])
local most_tickets = tonumber(ARGV[2])
-- Whether the caller has checked in Postgres that none of these buyers entered the sale's draw.
local are_entrants_ruled_out = ARGV[3] == '1'
local notice_channel = ARGV[4]
local notice_message = ARGV[5]
-- The other arguments are those of `decide`, for each attempt in turn.
local FIRST_ATTEMPT_ARG = 6
local ARGS_PER_ATTEMPT = 7

local sale = load_trusted_sale()
if not sale then
  return nil
end
if sale.drawn == 1 and not sale.has_ended and not are_entrants_ruled_out then
  return cjson.encode('RULE_OUT_ENTRANTS')
end

-- Returns the number of the item, or nil. The SKU may be empty where there is only one item.
local function find_item(sku)
  if sku ~= '' then
    return sale['sku:' .. sku]
  elseif sale.items == 1 then
    return 0
  end
end

-- Every item has a price in the shop's default currency, which is named by empty text.
local function has_price(item, currency)
  if currency == '' then
    return true
  end
  local priced_items = sale['priced:' .. currency] or 0
  return math.floor(priced_items / 2 ^ item) % 2 == 1
end

-- Whether `claim` is a retry of `held_claim`. If Rushcart resent the script, the claim's id is the
-- same. If the client retried, the idempotency key is the same.
local function is_repeat(claim, held_claim)
  local has_key = claim.key_hash ~= cjson.null
  return claim.id == held_claim.id or (has_key and claim.key_hash == held_claim.key_hash)
end

-- Returns the refusal if the sale is not open to this buyer, or else nil. During early access, that
-- depends on `pass`.
local function why_closed(pass)
  if sale.has_ended then
    return 'ENDED'
  end
  if not sale.has_started then
    local is_early_access = sale.early_access_at > 0 and now_ms >= sale.early_access_at
    if not is_early_access or pass == 'ABSENT' or pass == 'VALID_FROM_START' then
      return 'NOT_STARTED'
    elseif pass == 'INVALID' then
      return 'NOT_ELIGIBLE'
    end
  end
  if sale.is_paused then
    return 'PAUSED'
  end
end

-- Whether the `person` named in a pass holds a ticket, under any account. A rejected ticket does
-- not count.
local function person_has_ticket(person)
  local customer = redis.call('HGET', people_key, person)
  if not customer then
    return false
  end
  local _, claim_json = load_ticket(customer)
  return claim_json ~= nil and cjson.decode(claim_json).person == person
end

-- In a rush, usually nobody has lost a ticket, and this spares each buyer a command.
local has_anybody_lost_a_ticket = redis.call('EXISTS', lost_tickets_key) == 1

local function has_had_too_many_tickets(customer)
  return has_anybody_lost_a_ticket
    and tonumber(redis.call('HGET', lost_tickets_key, customer) or 0) >= most_tickets
end

-- Appends the field `item` to a claim's JSON as text, which is several times faster than decoding
-- and encoding it. A claim to item 0 leaves the field out.
local function with_item(claim_json, item)
  if item == 0 then
    return claim_json
  end
  return string.sub(claim_json, 1, -2) .. ',"item":' .. item .. '}'
end

local function join_waitlist(customer, claim_json, item)
  local position = redis.call('HINCRBY', state_key, 'joined', 1)
  redis.call('ZADD', waitlist_key, lowest_score(item) + position, customer)
  save_ticket(customer, 'WAITLISTED', claim_json)
  record_position(claim_json, position)
end

local function refuse(refusal)
  return { REFUSED = refusal }
end

-- For each item, the available units minus one for each waiter. This is negative while waiters
-- outnumber the units, so a new buyer cannot jump the waitlist.
local spare_units = {}

-- Returns a `Decision`. `pass` is ABSENT, INVALID, VALID or VALID_FROM_START.
local function decide(customer, claim_json, sku, quantity_arg, currency, will_wait_arg, pass)
  local quantity = tonumber(quantity_arg)
  local will_wait = will_wait_arg == '1'
  if now_ms < sale.visible_from then
    return refuse('HIDDEN')
  end

  -- A retry gets its ticket even if the sale has closed since.
  local item = find_item(sku)
  local held_status, held_json = load_ticket(customer)
  local held_claim = held_status and cjson.decode(held_json)
  local held_ticket = held_status and ticket_text(held_status, held_json)
  if held_ticket and is_repeat(cjson.decode(claim_json), held_claim) then
    return { REPEATED = { ticket = held_ticket, item_asked = item } }
  end

  local closed = why_closed(pass)
  if closed then
    return refuse(closed)
  elseif not item then
    return refuse('UNKNOWN_ITEM')
  elseif not has_price(item, currency) then
    return refuse('UNPRICED')
  end

  local waits_for_this_item = held_status == 'WAITLISTED' and item_of(held_claim) == item
  if waits_for_this_item and will_wait and (held_claim.currency or '') == currency then
    return { REPEATED = { ticket = held_ticket, item_asked = item } }
  elseif waits_for_this_item and not will_wait then
    return refuse('SOLD_OUT')
  elseif held_ticket then
    return { ALREADY_PARTICIPATED = { ticket = held_ticket } }
  end

  local person = nil
  if sale.pass_required == 1 then
    if pass == 'ABSENT' or pass == 'INVALID' then
      return refuse('NOT_ELIGIBLE')
    end
    person = cjson.decode(claim_json).person
    if person and person_has_ticket(person) then
      return { ALREADY_PARTICIPATED = {} }
    end
  end
  if quantity > sale.per_customer_limit then
    return refuse({ LIMIT_EXCEEDED = { limit = sale.per_customer_limit } })
  end

  local spare = spare_units[item] or available_units(sale, item) - waiter_count(sale, item)
  spare_units[item] = spare
  local must_wait = quantity > spare
  if must_wait then
    if spare > 0 then
      return refuse({ INSUFFICIENT_STOCK = { available = spare } })
    elseif not will_wait then
      return refuse('SOLD_OUT')
    elseif redis.call('ZCARD', waitlist_key) >= longest_waitlist then
      return refuse('WAITLIST_FULL')
    end
  end
  if has_had_too_many_tickets(customer) then
    return refuse('TOO_MANY_TICKETS')
  end

  spare_units[item] = spare - quantity
  if person then
    redis.call('HSET', people_key, person, customer)
  end
  if must_wait then
    join_waitlist(customer, with_item(claim_json, item), item)
    return 'WAITLISTED'
  end
  admit(customer, with_item(claim_json, item), item, quantity)
  return { ADMITTED = { item = item } }
end

local decisions = {}
for first = FIRST_ATTEMPT_ARG, #ARGV, ARGS_PER_ATTEMPT do
  decisions[#decisions + 1] = decide(unpack(ARGV, first, first + ARGS_PER_ATTEMPT - 1))
end
announce_first_entries(notice_channel, notice_message)
return cjson.encode({ DECIDED = decisions })
