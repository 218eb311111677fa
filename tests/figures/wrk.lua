-- Makes wrk send a list of requests in turn, and count only the answers that were expected.
-- Arguments: a file in which each request is followed by its right answers, between tabs, and then
-- two tabs; `once` to stop at the end of the list, `polite` to also pause after a refusal, or `again`;
-- and the seconds after which to send no more. It waits for the answer to all that it has sent. It
-- needs a single thread.
local ffi = require('ffi')
ffi.cdef([[
  int clock_gettime(int clock, long *time);
  int getpid(void);
  int kill(int pid, int signal);
]])
local REALTIME, SIGINT = 0, 2

local time = ffi.new('long[2]')
local function now()
  ffi.C.clock_gettime(REALTIME, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

local requests, answers, is_once, duration = {}, {}, false, 0
-- How many requests have been sent whose right answer this is. wrk does not pair the two.
local awaited = {}
-- wrk asks for one request that it only inspects.
local is_inspected = false
sent, answered, right, first_wrong, began, ended = 0, 0, 0, '', 0, 0

-- wrk does not say which connection asks, so any one pauses for each wrong answer.
local pauses = 0
local function pause_after_a_refusal()
  if pauses == answered - right then
    return 0
  end
  pauses = pauses + 1
  return 1000
end

function init(args)
  is_once, duration = args[2] ~= 'again', tonumber(args[3])
  delay = args[2] == 'polite' and pause_after_a_refusal or nil
  for text, rest in assert(io.open(args[1])):read('*a'):gmatch('([^\t]+)\t(.-)\t\t') do
    requests[#requests + 1] = text
    answers[#requests] = {}
    for answer in rest:gmatch('[^\t]+') do
      table.insert(answers[#requests], answer)
      awaited[answer] = 0
    end
  end
end

local function has_sent_all()
  return (is_once and sent == #requests) or ended - began > duration
end

function request()
  if not is_inspected then
    is_inspected = true
    return requests[1]
  elseif sent == 0 then
    began = now()
  elseif has_sent_all() then
    return ''
  end
  local index = sent % #requests + 1
  sent = sent + 1
  for _, answer in ipairs(answers[index]) do
    awaited[answer] = awaited[answer] + 1
  end
  return requests[index]
end

function response(_, _, body)
  answered, ended = answered + 1, now()
  if (awaited[body] or 0) > 0 then
    awaited[body], right = awaited[body] - 1, right + 1
  elseif first_wrong == '' then
    first_wrong = body
  end
  if answered == sent and has_sent_all() then
    ffi.C.kill(ffi.C.getpid(), SIGINT)
  end
end

local worker
function setup(thread)
  worker = thread
end

-- A request that got no answer counts as wrong.
function done(_, latency)
  local report = '{"right":%d,"wrong":%d,"unanswered":%d,"began":%f,"seconds":%f,'
    .. '"p50":%f,"p95":%f,"p99":%f,"worst":%f}'
  local wrong, seconds = worker:get('sent') - worker:get('right'), worker:get('ended') - worker:get('began')
  local p50, p95, p99 = latency:percentile(50) / 1e3, latency:percentile(95) / 1e3, latency:percentile(99) / 1e3
  local worst = latency.max / 1e3
  local unanswered = worker:get('sent') - worker:get('answered')
  print(report:format(worker:get('right'), wrong, unanswered, worker:get('began'), seconds, p50, p95, p99, worst))
  print(worker:get('first_wrong'))
end
