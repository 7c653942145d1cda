-- The steps of a queue that are due and that nobody holds. Each is looked at again after a grace.
-- Each comes with 1 if a worker died holding it.
local schedule = KEYS[1]
local found = {}
for _, member in ipairs(redis.call('ZRANGEBYSCORE', schedule, '-inf', now, 'LIMIT', 0, 1000)) do
  local key = arg.step_prefix .. member
  local taken_until = math.max(number(key, 'until'), number(key, 'not_before'))
  if taken_until > now then
    redis.call('ZADD', schedule, taken_until, member)
  else
    redis.call('ZADD', schedule, now + arg.grace_ms, member)
    table.insert(found, {member, redis.call('HEXISTS', key, 'token')})
  end
end
return found
