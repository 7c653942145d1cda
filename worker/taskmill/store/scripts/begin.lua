-- Record the intent to make a call, and reserve the most that it can cost.
if not holds_lease() then return {'stale'} end
tick()
local ms_left = arg.max_time - number(meter, 'ms')
if redis.call('HGET', step, 'call') == arg.call then return {'begun', ms_left} end
if ms_left <= 0 then return {'max_time'} end

if arg.billable == 1 then
  -- What it is likely to take must fit the work's share. The worst case must fit the whole budget.
  local function over(held)
    local function used(amount)
      return number(meter, amount) + (held and number(meter, 'held_' .. amount) or 0)
    end
    local tokens, cost = used('input') + used('output'), used('nanodollars')
    if tokens + arg.likely_tokens > arg.max_tokens then return 'max_tokens' end
    if tokens + arg.hold.input + arg.hold.output > arg.all_tokens then return 'max_tokens' end
    if not arg.max_cost then return end
    if cost + arg.likely_cost > arg.max_cost then return 'max_cost' end
    if cost + arg.hold.nanodollars > arg.all_cost then return 'max_cost' end
  end
  local limit = over(false)
  if limit then return {limit} end
  if over(true) then return {'crowded'} end  -- it may fit once the others settle
  local tokens, cost = arg.hold.input + arg.hold.output, arg.hold.nanodollars
  local cap = over_the_day(tokens, cost, false)
  if cap then return {cap, DAY_MS - now % DAY_MS} end
  if over_the_day(tokens, cost, true) then return {'crowded'} end

  local wait_ms = arg.requests and take_turn(KEYS[5], arg.member, step)
  if wait_ms then return {'paced', wait_ms} end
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
