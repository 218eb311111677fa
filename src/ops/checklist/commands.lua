#!lua
-- Finds the commands that this user may not run. Some hosted servers refuse in a script what their
-- ACL allows, so this also runs each command, on a scratch key that it deletes again.
-- The first line, `#!lua`, makes Redis refuse the script wherever it would refuse a write.
-- KEYS: the scratch key. ARGV: the shop's channel, then the commands, each with its arguments.
-- Among the arguments, the words `key` and `channel` stand for those two.
-- Returns the commands that are forbidden or unknown, and a sentence on each that failed.
local stand_ins = { key = KEYS[1], channel = ARGV[1] }
local never_in_scripts = { PING = true, MULTI = true, EXEC = true, PUBLISH = true, SUBSCRIBE = true }
local forbidden = {}
local failed = {}

local function is_allowed(...)
  local is_known, allows = pcall(redis.acl_check_cmd, ...)
  return is_known and allows
end

-- Calls `action`, and returns whether it worked.
local function try(name, action, ...)
  local has_worked, problem = pcall(action, ...)
  if not has_worked then
    -- Some versions raise a table, and others its text.
    failed[#failed + 1] = name .. ' fails in a script: ' .. tostring(problem.err or problem)
  end
  return has_worked
end

-- Nothing is run unless what it writes can be deleted.
local can_clean_up = is_allowed('DEL', KEYS[1]) and try('DEL', redis.call, 'DEL', KEYS[1])

for index = 2, #ARGV do
  local words = {}
  for word in string.gmatch(ARGV[index], '%S+') do
    words[#words + 1] = stand_ins[word] or word
  end
  if not is_allowed(unpack(words)) then
    forbidden[#forbidden + 1] = words[1]
  elseif can_clean_up and not never_in_scripts[words[1]] then
    try(words[1], redis.call, unpack(words))
    redis.call('DEL', KEYS[1])
  end
end

try('cjson', function()
  cjson.decode(cjson.encode({ cjson.null }))
end)
try('redis.set_repl', function()
  redis.set_repl(redis.REPL_NONE)
  redis.set_repl(redis.REPL_ALL)
end)
return { forbidden, failed }
