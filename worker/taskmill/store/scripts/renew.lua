-- Extend a lease, perhaps saying what its step is doing. Returns 0 if it has passed on.
if not holds_lease() then return 0 end
even_when_full()
if arg.off_the_clock then redis.call('HSET', step, 'seen', now) else tick() end
redis.call('HSET', step, 'until', now + arg.lease_ms)
if arg.doing then redis.call('HSET', step, 'doing', arg.doing) end
if arg.progressed then redis.call('HDEL', step, 'crashes', 'crashes_waiting') end
return 1
