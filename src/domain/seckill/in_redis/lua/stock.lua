-- Reads the sale's phase and stock. Returns `SaleCounts` as JSON, or nil if the sale is not in Redis.
local sale = load_sale()
if not sale then
  return nil
end

local items = {}
for item = 0, sale.items - 1 do
  items[#items + 1] = {
    total = item_count(sale, 'total', item),
    available = available_units(sale, item),
    sold = item_count(sale, 'sold', item),
    waiters = waiter_count(sale, item),
  }
end
return cjson.encode({
  phase = { has_started = sale.has_started, has_ended = sale.has_ended, is_paused = sale.is_paused },
  stream_length = redis.call('XLEN', stream_key),
  items = items,
})
