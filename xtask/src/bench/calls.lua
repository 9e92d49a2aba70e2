-- Sends calls and checks every reply. `wrk.rs` sets the variables and reads what `done` prints.

local function setting(name)
  return os.getenv("BENCH_" .. name)
end

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

local passages, parts, keys = {}, {}, {}
local message_count = tonumber(setting("MESSAGES"))
local is_streamed = setting("STREAMED") == "true"

-- For each route: the members before the messages, and what a good whole and streamed answer hold.
local head, whole, streamed = unpack(({
  completions = { '"messages":[', '"finish_reason":"stop"', "data: [DONE]" },
  responses = { '"input":[', '"status":"completed"', "event: response.completed" },
  messages = { '"max_tokens":1000,"messages":[', '"stop_reason":"end_turn"', "event: message_stop" },
  count_tokens = { '"messages":[', '"input_tokens":60' },
  embeddings = { '"encoding_format":"base64","input":[', '"embedding":"AACAPwAAAL8="' },
})[wrk.path:match("[%w_]+$")])
local has_roles = not wrk.path:find("embeddings")
local stream = streamed and '"stream":' .. setting("STREAMED") .. "," or ""
local opening = '{"model":"' .. setting("MODEL") .. '",' .. stream .. head
local ending = is_streamed and streamed or whole

-- A message is two passages, and each serial number below #passages squared names another pair.
local function next_body()
  for index = 0, message_count - 1 do
    local role = (message_count - index) % 2 == 1 and "user" or "assistant"
    local first = serial % #passages
    local second = (first * 31 + math.floor(serial / #passages) + 1) % #passages
    serial = serial + 1
    parts[index * 4 + 1] = (index == 0 and opening or ",") .. (has_roles and '{"role":"' .. role .. '","content":"' or '"')
    parts[index * 4 + 2] = passages[first + 1]
    parts[index * 4 + 3] = passages[second + 1]
    parts[index * 4 + 4] = (has_roles and '"}' or '"') .. (index == message_count - 1 and "]}" or "")
  end
  return table.concat(parts)
end

function init()
  for passage in io.lines(setting("PASSAGES")) do
    table.insert(passages, passage)
  end
  for key in io.lines(setting("KEYS")) do
    table.insert(keys, "Bearer " .. key)
  end
  serial, answered, refused = tonumber(setting("SERIAL")), 0, 0
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = keys[1]
  wrk.body = next_body()
  if setting("NEW_TEXT") == "true" then
    request = function()
      return wrk.format(nil, nil, nil, next_body())
    end
  elseif setting("TAKES_TURNS") == "true" then
    local before, after = wrk.format():match("^(.*)" .. keys[1] .. "(.*)$")
    request = function()
      serial = serial + 1
      return before .. keys[serial % #keys + 1] .. after
    end
  end
end

function response(status, _, body)
  if status == 200 and body:find(ending, 1, true) then
    answered = answered + 1
  else
    refused = refused + 1
    if refused == 1 then
      io.stderr:write("A call got ", status, ": ", body:sub(-500), "\n")
    end
  end
end

function done(summary, latency)
  local thread, errors = threads[1], summary.errors
  print(string.format(
    '{"answered":%d,"failed":%d,"micros":%d,"median_latency_micros":%d,"next_serial":%d}',
    thread:get("answered"),
    thread:get("refused") + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration,
    latency:percentile(50),
    thread:get("serial")
  ))
end
