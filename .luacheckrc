-- Redis runs scripts in Lua 5.1, with these globals added.
std = "lua51"
read_globals = { "redis", "KEYS", "ARGV", "cjson", "bit" }

-- The seckill scripts run with the prelude in front of them, and use its locals.
local prelude = {
  "state", "tickets", "stream", "waitlist", "now", "load_sale", "load_ticket", "admit",
  "server_run_id", "load_sale_with_tickets", "people", "SCORES_PER_ITEM", "item_field", "count",
  "available", "score_range", "waiters", "record_position",
}
files["src/domain/seckill/in_redis/lua"] = { read_globals = prelude }
files["src/domain/seckill/in_redis/lua/prelude.lua"] = { ignore = { "211" } } -- unused local

-- wrk calls these functions, and reads these variables from another Lua state.
files["tests/figures/wrk.lua"] = {
  read_globals = { "wrk" },
  globals = {
    "init", "request", "response", "delay", "setup", "done",
    "sent", "answered", "right", "first_wrong", "began", "ended",
  },
}
