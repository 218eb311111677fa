#!lua
-- Returns the commands that this user may not run, or that the server lacks. It runs none of them.
-- The first line, `#!lua`, makes Redis refuse the script wherever it would refuse a write.
-- KEYS: a key of the shop's. ARGV: the shop's channel, then the commands, each with its arguments.
-- Among the arguments, the words `key` and `channel` stand for those two.
local stand_ins = { key = KEYS[1], channel = ARGV[1] }
local refused = {}
for index = 2, #ARGV do
  local words = {}
  for word in string.gmatch(ARGV[index], '%S+') do
    words[#words + 1] = stand_ins[word] or word
  end
  local is_known, is_allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (is_known and is_allowed) then
    refused[#refused + 1] = words[1]
  end
end
return refused
