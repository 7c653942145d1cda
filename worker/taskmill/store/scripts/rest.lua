-- Put off every worker's next turn at a search provider.
if now + arg.ms > (tonumber(redis.call('GET', KEYS[1])) or 0) then
  redis.call('SET', KEYS[1], now + arg.ms, 'PX', arg.ms)
end
