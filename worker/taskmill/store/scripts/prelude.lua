-- Stands before every script. All times are milliseconds on Redis's clock.
local arg = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The scripts that act for a step take these keys.
local step, meter, journal, due = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local AMOUNTS = {'input', 'output', 'nanodollars'}

local function number(key, field)
  return tonumber(redis.call('HGET', key, field)) or 0
end

local function totals()
  return string.match(meter, '^[^:]*') .. ':totals'
end

-- What all workers have spent and reserved today, in UTC.
local DAY_MS = 86400000
local function today()
  return string.match(meter, '^[^:]*') .. ':day:' .. math.floor(now / DAY_MS)
end

local function add_to_day(day, prefix, tokens, nanodollars)
  redis.call('HINCRBY', day, prefix .. 'tokens', tokens)
  redis.call('HINCRBY', day, prefix .. 'nanodollars', nanodollars)
  redis.call('PEXPIRE', day, 2 * DAY_MS)
end

-- Which of the daily caps some more would pass. With `held`, reservations count too.
local function over_the_day(tokens, nanodollars, held)
  local function used(amount)
    return number(today(), amount) + (held and number(today(), 'held_' .. amount) or 0)
  end
  if arg.day_tokens and used('tokens') + tokens > arg.day_tokens then return 'max_tokens_per_day' end
  if arg.day_cost and nanodollars > 0 and used('nanodollars') + nanodollars > arg.day_cost then
    return 'max_cost_per_day'
  end
end

-- A full Redis refuses a script only if its first write could grow it. This one can't.
-- It is for the writes that free memory, stop work, or keep what has been paid for.
local function even_when_full()
  redis.call('DEL', KEYS[1] .. ':nothing')
end

-- Free a collection with its last user, and each document with its last collection.
local function unpin(prefix, digest, user)
  local collection = prefix .. 'collection:' .. digest
  redis.call('SREM', collection .. ':users', user)
  if redis.call('EXISTS', collection .. ':users') == 1 then return end
  local manifest = redis.call('HGET', collection, 'manifest')
  for _, document in ipairs(manifest and cjson.decode(manifest).documents or {}) do
    local key = prefix .. 'document:' .. document[2]
    redis.call('SREM', key .. ':users', digest)
    if redis.call('EXISTS', key .. ':users') == 0 then
      for name in string.gmatch(redis.call('HGET', key, 'blobs') or '', '%S+') do
        redis.call('ZADD', prefix .. 'trash', 0, name)
      end
      redis.call('UNLINK', key)
    end
  end
  redis.call('DEL', collection)
end

local function holds_lease()
  return redis.call('HGET', step, 'token') == arg.token
end

-- Count the time since this step was last seen, unless a neighbour has counted it already.
-- Time after its lease ran out was an outage or a freeze, not work.
local function tick()
  local since = math.max(number(meter, 'counted_until'), number(step, 'seen'))
  redis.call('HINCRBY', meter, 'ms', math.max(0, math.min(now, number(step, 'until')) - since))
  redis.call('HSET', meter, 'counted_until', now)
  redis.call('HSET', step, 'seen', now)
end

-- Charge what a call has spent, to the day on which it began.
local function charge(spent)
  local day = redis.call('HGET', step, 'day')
  if day then add_to_day(day, '', spent.input + spent.output, spent.nanodollars) end
  for _, amount in ipairs(AMOUNTS) do
    redis.call('HINCRBY', meter, amount, spent[amount])
    redis.call('HINCRBY', totals(), amount, spent[amount])
  end
end

-- End the call in flight: free its reservation and charge `spent`, or the reservation if nil.
local function close_call(spent)
  local held = {}
  for _, amount in ipairs(AMOUNTS) do
    held[amount] = number(step, 'held_' .. amount)
    redis.call('HINCRBY', meter, 'held_' .. amount, 0 - held[amount])
    redis.call('HDEL', step, 'held_' .. amount)
  end
  local day = redis.call('HGET', step, 'day')
  if day then add_to_day(day, 'held_', 0 - held.input - held.output, 0 - held.nanodollars) end
  charge(spent or held)
  redis.call('HDEL', step, 'call', 'position', 'intent', 'billable', 'doing', 'effect', 'day')
end

-- Remember a call with side effects whose outcome nobody knows.
local function note_doubt(effect, entry)
  redis.call('HSET', (string.gsub(meter, ':meter:', ':doubts:')), effect, entry)
end

-- A call that was begun and never settled may have been made, so it is charged in full.
local function write_off_call()
  local intent = redis.call('HGET', step, 'intent')
  if intent then
    redis.call('RPUSH', journal, intent)
    local effect = redis.call('HGET', step, 'effect')
    if effect then note_doubt(effect, intent) end
    redis.call('HINCRBY', step, 'lost:' .. redis.call('HGET', step, 'position'), 1)
    redis.call('HINCRBY', meter, 'calls', number(step, 'billable'))
    redis.call('HINCRBY', meter, 'estimated', number(step, 'billable'))
    close_call(nil)
  end
end

