-- Redis runs scripts in Lua 5.1, with these globals added.
std = "lua51"
read_globals = { "redis", "KEYS", "ARGV", "cjson", "bit" }

-- The seckill scripts run with the prelude in front of them, and use its locals.
local prelude = {
  "state_key", "tickets_key", "stream_key", "waitlist_key", "people_key", "lost_tickets_key",
  "STATE_FORMAT", "SCORES_PER_ITEM", "now_ms", "server_run_id", "load_sale", "load_trusted_sale",
  "item_field", "item_count", "available_units", "lowest_score", "highest_score", "waiter_count",
  "item_of", "ticket_text", "save_ticket", "load_ticket", "admit", "record_position",
  "count_lost_ticket", "announce_first_entries",
}
files["src/domain/seckill/released"] = { read_globals = prelude }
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
