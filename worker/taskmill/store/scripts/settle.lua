-- Append an entry to the journal and charge its call. A final entry is what a replay will get.
if not holds_lease() then return {'stale'} end
even_when_full()
tick()
local record = 'record:' .. arg.position
local fresh
if arg.call then
  fresh = redis.call('HGET', step, 'call') == arg.call
else
  fresh = redis.call('HEXISTS', step, record) == 0
end
if fresh then
  local index = redis.call('RPUSH', journal, arg.entry) - 1
  if arg.call or arg.charged then
    if arg.call then close_call(arg.spent) else charge(arg.spent) end
    redis.call('HINCRBY', meter, 'calls', arg.calls)
    redis.call('HINCRBY', meter, 'estimated', arg.estimated)
  end
  if arg.doubt then note_doubt(arg.doubt, arg.entry) end
  if arg.final then
    redis.call('HSET', step, record, index)
    redis.call('HDEL', step, 'crashes', 'crashes_waiting', 'failures', 'failing_since', 'ticket')
  else
    redis.call('HINCRBY', step, 'failures', 1)
    redis.call('HSETNX', step, 'failing_since', now - arg.took_ms)
  end
end
local since = tonumber(redis.call('HGET', step, 'failing_since')) or now
return {'settled', number(step, 'failures'), now - since}
