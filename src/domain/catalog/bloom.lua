-- Tests SKUs against a Bloom filter, or adds them to it.
--
-- The filter is one plain string: a 16-byte header, then the bits. The header holds two 64-bit
-- integers, the catalog generation that the filter covers and the number of SKUs in it.
--
-- Each SKU is passed as two numbers, the start and the step of its hash:
--   'test', required generation, SKUs...                  Returns 1 or 0 for each SKU.
--   'add', required generation, new generation, SKUs...   Returns an empty list.
-- Either returns nil, and does nothing, if the filter is missing or behind the required generation.
local filter = KEYS[1]
local command = ARGV[1]
local required_generation = tonumber(ARGV[2])

local HEADER_BITS = 128
local GENERATION_OFFSET = 0
local SKU_COUNT_OFFSET = 64
local PROBES = 7

local bit_count = redis.call('STRLEN', filter) * 8 - HEADER_BITS
if bit_count <= 0 then
  return nil
end
local generation = redis.call('BITFIELD_RO', filter, 'GET', 'i64', GENERATION_OFFSET)[1]
if generation < required_generation then
  return nil
end

local function position(start, step, probe)
  return HEADER_BITS + (start + probe * step) % bit_count
end

local function may_contain(start, step)
  for probe = 0, PROBES - 1 do
    if redis.call('GETBIT', filter, position(start, step, probe)) == 0 then
      return 0
    end
  end
  return 1
end

if command == 'test' then
  local answers = {}
  for index = 3, #ARGV, 2 do
    answers[#answers + 1] = may_contain(ARGV[index], ARGV[index + 1])
  end
  return answers
end

local added = 0
for index = 4, #ARGV, 2 do
  for probe = 0, PROBES - 1 do
    redis.call('SETBIT', filter, position(ARGV[index], ARGV[index + 1], probe), 1)
  end
  added = added + 1
end
local new_generation = math.max(generation, tonumber(ARGV[3]))
redis.call('BITFIELD', filter,
  'SET', 'i64', GENERATION_OFFSET, new_generation,
  'INCRBY', 'i64', SKU_COUNT_OFFSET, added)
return {}
