-- Returns the sale's state and counts as JSON, with the fields of `Counts` in store.rs; or nil if the
-- sale is not in Redis.
local sale = load_sale()
if not sale then
  return nil
end
local items = {}
for item = 0, (sale.items or 1) - 1 do
  items[#items + 1] = {
    total = count(sale, 'total', item),
    available = available(sale, item),
    sold = count(sale, 'sold', item),
    waiters = waiters(sale, item),
  }
end
return cjson.encode({
  started = sale.started,
  ended = sale.ended,
  paused = sale.paused == 1,
  queued = redis.call('XLEN', stream),
  items = items,
})
