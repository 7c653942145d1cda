-- Record the intent to make a call, and reserve the most that it can cost.
if not holds_lease() then return {'stale'} end
tick()
local ms_left = arg.max_time - number(meter, 'ms')
if redis.call('HGET', step, 'call') == arg.call then return {'begun', ms_left} end
if ms_left <= 0 then return {'max_time'} end

if arg.billable == 1 then
  local function over(prefix, used)
    used.tokens = used.tokens + number(meter, prefix .. 'input') + number(meter, prefix .. 'output')
    used.cost = used.cost + number(meter, prefix .. 'nanodollars')
    if used.tokens > arg.max_tokens then return 'max_tokens' end
    if arg.max_cost and used.cost > arg.max_cost then return 'max_cost' end
  end
  local used = {tokens = arg.hold.input + arg.hold.output, cost = arg.hold.nanodollars}
  local limit = over('', used)
  if limit then return {limit} end
  if over('held_', used) then return {'crowded'} end  -- it may fit once the others settle
  local tokens, cost = arg.hold.input + arg.hold.output, arg.hold.nanodollars
  local cap = over_the_day(tokens, cost, false)
  if cap then return {cap, DAY_MS - now % DAY_MS} end
  if over_the_day(tokens, cost, true) then return {'crowded'} end

  if arg.per_minute then
    local recent = KEYS[5]
    redis.call('ZREMRANGEBYSCORE', recent, '-inf', now - arg.minute_ms)
    if redis.call('ZCARD', recent) >= arg.per_minute then
      return {'paced', redis.call('ZRANGE', recent, 0, 0, 'WITHSCORES')[2] + arg.minute_ms - now}
    end
    redis.call('ZADD', recent, now, arg.call)
    redis.call('PEXPIRE', recent, arg.minute_ms)
  end
  add_to_day(today(), 'held_', tokens, cost)
  redis.call('HSET', step, 'day', today())
end

for _, amount in ipairs(AMOUNTS) do
  redis.call('HINCRBY', meter, 'held_' .. amount, arg.hold[amount])
  redis.call('HSET', step, 'held_' .. amount, arg.hold[amount])
end
redis.call('HSET', step, 'call', arg.call, 'position', arg.position, 'intent', arg.intent,
  'billable', arg.billable, 'doing', arg.doing)
if arg.effect then redis.call('HSET', step, 'effect', arg.effect) end
return {'begun', ms_left}
