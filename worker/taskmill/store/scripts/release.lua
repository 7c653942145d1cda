-- Hand a step back, to be delivered again after a delay. Its journal stays.
if not holds_lease() then return 0 end
even_when_full()
if not arg.off_the_clock then tick() end
write_off_call()
redis.call('HDEL', step, 'token', 'until', 'doing')
redis.call('HSET', step, 'not_before', now + arg.delay_ms)
if arg.why then redis.call('HSET', step, 'doing', arg.why) end
redis.call('ZADD', due, 'XX', now + arg.delay_ms, arg.member)
return 1
