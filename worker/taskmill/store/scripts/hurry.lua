-- End a step's back-off, if it is in one, so that the next reconciler enqueues it.
if number(step, 'not_before') <= now or redis.call('HEXISTS', step, 'token') == 1 then return 0 end
redis.call('HDEL', step, 'not_before')
redis.call('ZADD', due, 'XX', now, arg.member)
return 1
