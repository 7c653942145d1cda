-- Count the worker processes that listen on a queue, after noting that one is alive or gone.
local listeners = KEYS[1]
if arg.worker then
  even_when_full()
  redis.call('ZADD', listeners, now + arg.ttl_ms, arg.worker)
  redis.call('ZREMRANGEBYSCORE', listeners, '-inf', now)
  if redis.call('PTTL', listeners) < arg.ttl_ms then redis.call('PEXPIRE', listeners, arg.ttl_ms) end
end
return redis.call('ZCOUNT', listeners, now + 1, '+inf')
