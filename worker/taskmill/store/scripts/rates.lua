-- Stands before the scripts that keep a model's pace. Under its key there are:
--   :state  what is known of the provider's limits, and the totals of the last minute
--   :calls  the calls of the last minute, by time, and :sizes with what each took
--   :line   the steps that wait for their turn, the oldest first, and :wants with what each needs
local MINUTE_MS = arg.minute_ms

local function pace_keys(key)
  return key .. ':state', key .. ':calls', key .. ':sizes', key .. ':line', key .. ':wants'
end

local function three_numbers(key, field)
  local a, b, c = string.match(redis.call('HGET', key, field) or '0 0 0', '(%S+) (%S+) (%S+)')
  return tonumber(a), tonumber(b), tonumber(c)
end

-- Forget the calls that are over a minute old, and return the tokens and requests of the others.
local function last_minute(key)
  local state, calls, sizes = pace_keys(key)
  for _, call in ipairs(redis.call('ZRANGEBYSCORE', calls, '-inf', now - MINUTE_MS)) do
    local tokens, requests = three_numbers(sizes, call)
    redis.call('HINCRBY', state, 'used_tokens', 0 - tokens)
    redis.call('HINCRBY', state, 'used_requests', 0 - requests)
    redis.call('HDEL', sizes, call)
    redis.call('ZREM', calls, call)
  end
  if redis.call('EXISTS', calls) == 0 then redis.call('HDEL', state, 'used_tokens', 'used_requests') end
  return number(state, 'used_tokens'), number(state, 'used_requests')
end

-- How long to hold back after so many refusals in a row.
local function backoff_ms(refusals)
  return math.min(60000, 250 * 2 ^ math.min(refusals, 10))
end

