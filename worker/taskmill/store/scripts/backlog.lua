-- Count the steps of a queue that wait for a worker, whether or not RQ has a job for them: a dead
-- worker's have none. Also returns those that wait out a failed call, each with the reason.
-- Held and delayed steps are due last, so only those at that end need a look.
local schedule = KEYS[1]
local waiting, delayed = redis.call('ZCARD', schedule), {}
for _, member in ipairs(redis.call('ZREVRANGE', schedule, 0, arg.most - 1)) do
  local held_until, not_before, failures, why = unpack(
    redis.call('HMGET', arg.step_prefix .. member, 'until', 'not_before', 'failures', 'doing'))
  if (tonumber(held_until) or 0) > now then
    waiting = waiting - 1
  elseif (tonumber(not_before) or 0) > now then
    waiting = waiting - 1
    if failures and why then table.insert(delayed, {member, why}) end
  end
end
return {waiting, delayed}
