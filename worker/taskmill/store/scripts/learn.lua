-- Take in what came of a call to a model, and what its reply said of the provider's limits.
-- After a refusal, returns for how long no call will have succeeded when the next is made.
even_when_full()
local state, calls, sizes = pace_keys(KEYS[1])
local began = tonumber(redis.call('ZSCORE', calls, arg.call))
local counted, requests, used_then = three_numbers(sizes, arg.call)
redis.call('HSET', state, 'heard', 1)
redis.call('PEXPIRE', state, DAY_MS)
for _, limit in ipairs({'tokens', 'requests'}) do
  if arg['stated_' .. limit] then redis.call('HSET', state, limit, arg['stated_' .. limit]) end
end
if began and arg.tokens then
  redis.call('HINCRBY', state, 'used_tokens', arg.tokens - counted)
  redis.call('HSET', sizes, arg.call, arg.tokens .. ' ' .. requests .. ' ' .. used_then)
end

-- The provider may count more than we do, as when another program uses the same key.
if began and arg.stated_tokens and arg.stated_tokens_left and began >= number(state, 'unseen_at') then
  local ours = used_then - (arg.refused and counted or 0)
  local unseen = math.max(0, arg.stated_tokens - arg.stated_tokens_left - ours)
  redis.call('HSET', state, 'unseen', math.min(unseen, math.floor(0.9 * arg.stated_tokens)),
    'unseen_at', began, 'unseen_until', now + MINUTE_MS)
end

local is_news = (began or 0) > number(state, 'refused_at')  -- it began after the last refusal
if not arg.refused then
  if is_news and number(state, 'refusals') > 0 then
    redis.call('HDEL', state, 'refusals', 'held_until')
  end
  redis.call('HDEL', state, 'failing_since')
  if number(state, 'gap') > 0 then redis.call('HSET', state, 'gap', 0.99 * number(state, 'gap')) end
  return 0
end

if now >= number(state, 'lately_until') then
  redis.call('HSET', state, 'refused_lately', 0, 'lately_until', now + MINUTE_MS)
end
local refused_lately = redis.call('HINCRBY', state, 'refused_lately', 1)
if is_news then
  local refusals = redis.call('HINCRBY', state, 'refusals', 1)
  redis.call('HSET', state, 'refused_at', now, 'held_until', now + backoff_ms(refusals - 1))
  -- A provider that states no limit gets its next calls a little further apart than the last.
  -- A stray refusal shows no limit, and slowing down for each would soon bring the work to a crawl.
  local _, made = last_minute(KEYS[1])
  local shows_a_limit = refusals == 4 or (refusals == 1 and 10 * refused_lately > made)
  if shows_a_limit and made >= 20 and number(state, 'tokens') + number(state, 'requests') == 0 then
    local span = now - redis.call('ZRANGE', calls, 0, 0, 'WITHSCORES')[2]
    redis.call('HSET', state, 'gap', 1.1 * span / made, 'gap_until', now + MINUTE_MS)
  end
end
local held_until = math.max(number(state, 'held_until'), now + arg.wait_ms)
redis.call('HSET', state, 'held_until', held_until)
redis.call('HSETNX', state, 'failing_since', now)
return held_until - number(state, 'failing_since')
