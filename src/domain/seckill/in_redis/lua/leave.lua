-- Takes a customer off the waitlist, if they are on it.
-- Returns a `LeaveReply` as JSON, or nil while the sale waits to be rebuilt.
local customer = ARGV[1]
local notice_channel = ARGV[2]
local notice_message = ARGV[3]

-- In the stream, this position means that the waiter left. Real positions start at 1. It must match
-- `POSITION_OF_LEAVER` in stream.rs.
local POSITION_OF_LEAVER = 0

if not load_trusted_sale() then
  return nil
end
local status, claim_json = load_ticket(customer)
if not status then
  return cjson.encode({})
end
if redis.call('ZREM', waitlist_key, customer) == 1 then
  record_position(claim_json, POSITION_OF_LEAVER)
  -- Keep the ticket, so that it reads as withdrawn even before Postgres has recorded that.
  save_ticket(customer, 'REJECTED', claim_json)
  count_lost_ticket(customer)
  announce_first_entries(notice_channel, notice_message)
end
return cjson.encode({ ticket = ticket_text(status, claim_json) })
