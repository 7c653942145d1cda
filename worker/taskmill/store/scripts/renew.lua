-- Extend a lease, perhaps with word of progress. Returns 0 if it has passed on.
if not holds_lease() then return 0 end
tick()
redis.call('HSET', step, 'until', now + arg.lease_ms)
if arg.progress then redis.call('HSET', step, 'doing', arg.progress, 'crashes', 0) end
return 1
