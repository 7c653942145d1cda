-- Book the next turn at a search provider, unless it is too far off. Returns the wait either way.
local turn = math.max(now, tonumber(redis.call('GET', KEYS[1])) or 0)
if turn - now <= arg.longest_ms then
  redis.call('SET', KEYS[1], turn + arg.interval_ms, 'PX', turn + arg.interval_ms - now)
end
return turn - now
