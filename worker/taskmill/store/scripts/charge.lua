-- Change what an objective has spent, outside its step's own call. With limits, keep within them.
if redis.call('EXISTS', meter, step) == 0 then return 'done' end  -- it has been deleted
if redis.call('HGET', step, 'charge') == arg.charge then return 'done' end
if arg.max_tokens then
  if not holds_lease() then return 'stale' end
  local function used(amount) return number(meter, amount) + number(meter, 'held_' .. amount) end
  if used('input') + used('output') + arg.input > arg.max_tokens then return 'max_tokens' end
  if arg.max_cost and used('nanodollars') + arg.nanodollars > arg.max_cost then return 'max_cost' end
  local cap = over_the_day(arg.input, arg.nanodollars, true)
  if cap then return cap end
else
  even_when_full()
  redis.call('RPUSH', journal, arg.entry)
  redis.call('HINCRBY', meter, 'estimated', arg.estimated)
end
for _, amount in ipairs({'input', 'nanodollars'}) do
  redis.call('HINCRBY', meter, amount, arg[amount])
  redis.call('HINCRBY', totals(), amount, arg[amount])
end
add_to_day(today(), '', arg.input, arg.nanodollars)
if holds_lease() then redis.call('HSET', step, 'charge', arg.charge) end
return 'done'
