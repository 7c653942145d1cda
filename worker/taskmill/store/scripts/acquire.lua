-- Take a step's lease. Returns a verdict and, with the lease, the step's fields.
if not redis.call('ZSCORE', due, arg.member) then return {'busy'} end
if not holds_lease() then
  local claimed = redis.call('HGET', step, 'claim') == arg.token
  if number(step, 'until') > now then return {'busy'} end
  if number(step, 'not_before') > now and not claimed then return {'busy'} end
  if redis.call('HEXISTS', step, 'token') == 1 and not arg.may_take_over then return {'busy'} end
  if redis.call('HDEL', step, 'token') == 1 then  -- its last holder never let go
    redis.call('HINCRBY', step, 'crashes', 1)
    redis.call('HINCRBY', step, 'crashes_waiting', number(step, 'billable'))
    write_off_call()
  end
  if number(step, 'crashes') >= arg.suspect_after and not arg.alone then
    -- Keep other workers off it while this one clears its slots.
    redis.call('HSET', step, 'claim', arg.token, 'not_before', now + arg.lease_ms)
    return {'suspect'}
  end
  redis.call('HSET', step, 'token', arg.token, 'seen', now)
end
redis.call('HSET', step, 'until', now + arg.lease_ms)
return {'taken', redis.call('HGETALL', step)}
