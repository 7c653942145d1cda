-- Stands before `begin`. It gives a call to a model its turn, in the order in which calls came.
local MARGIN = 0.98  -- of a limit that the provider stated, as it counts tokens in its own way
local TOKENS_BEFORE_A_REPLY = 60000  -- until the first reply says what the limits are
local PLACE_KEPT_MS = 10000  -- after a waiting step was due back

local function lesser(set, stated)
  if stated == 0 then return set or math.huge end
  return math.min(set or math.huge, stated)
end

-- Return the tokens and requests that the steps ahead in the line are waiting for.
local function ahead_of(key, member, ticket)
  local _, _, _, line, wants = pace_keys(key)
  local all_tokens, all_requests = 0, 0
  local waiting = redis.call('ZRANGEBYSCORE', line, '-inf', ticket, 'WITHSCORES')
  for at = 1, #waiting, 2 do
    if waiting[at] ~= member then
      local tokens, requests, due_back = three_numbers(wants, waiting[at])
      if due_back + PLACE_KEPT_MS < now then
        redis.call('ZREM', line, waiting[at])
        redis.call('HDEL', wants, waiting[at])
      else
        all_tokens, all_requests = all_tokens + tokens, all_requests + requests
      end
    end
  end
  return all_tokens, all_requests
end

-- Return how long it takes until this many tokens and requests are over a minute old.
local function until_freed(key, tokens, requests)
  local _, calls, sizes = pace_keys(key)
  local recent = redis.call('ZRANGE', calls, 0, 999, 'WITHSCORES')
  for at = 1, #recent, 2 do
    local own_tokens, own_requests = three_numbers(sizes, recent[at])
    tokens, requests = tokens - own_tokens, requests - own_requests
    if (tokens <= 0 and requests <= 0) or at + 1 == #recent then
      return recent[at + 1] + MINUTE_MS - now
    end
  end
  return 1000
end

-- Return how long the call must wait, or 0.
local function wait_for(key, member, ticket)
  local state = pace_keys(key)
  local used_tokens, used_requests = last_minute(key)
  local tokens_ahead, requests_ahead = ahead_of(key, member, ticket)
  local held_ms = number(state, 'held_until') - now
  if held_ms > 0 then return math.min(held_ms, 1000 * (1 + requests_ahead)) end
  if number(state, 'refusals') > 0 and requests_ahead > 0 then return 500 end
  local tokens = tokens_ahead + arg.likely_tokens
  if used_requests + requests_ahead == 0 then return 0 end  -- however large it is
  if number(state, 'heard') == 0 and not arg.tokens_per_minute then
    if used_tokens + tokens > TOKENS_BEFORE_A_REPLY then return 250 end
  end
  local unseen = number(state, 'unseen_until') > now and number(state, 'unseen') or 0
  local most_tokens = lesser(arg.tokens_per_minute, MARGIN * number(state, 'tokens') - unseen)
  local most_requests = lesser(arg.requests_per_minute, number(state, 'requests'))
  local tokens_over = used_tokens + tokens - most_tokens
  local requests_over = used_requests + requests_ahead + arg.requests - most_requests
  if tokens_over <= 0 and requests_over <= 0 then return 0 end
  return math.max(1, until_freed(key, tokens_over, requests_over))
end

-- Count the call and return nil, or else put its step in the line and return how long to wait.
local function take_turn(key, member, step_key)
  local state, calls, sizes, line, wants = pace_keys(key)
  local ticket = tonumber(redis.call('HGET', step_key, 'ticket'))
  if not ticket then  -- it keeps its ticket until its call has a final answer
    ticket = clock[1] * 1000000 + clock[2]
    redis.call('HSET', step_key, 'ticket', string.format('%.0f', ticket))
  end
  ticket = string.format('%.0f', ticket)
  local wait_ms = math.min(15000, math.ceil(wait_for(key, member, ticket)))
  if wait_ms > 0 then
    redis.call('ZADD', line, ticket, member)
    redis.call('HSET', wants, member, arg.likely_tokens .. ' ' .. arg.requests .. ' ' .. now + wait_ms)
    for _, name in ipairs({line, wants}) do redis.call('PEXPIRE', name, 15000 + PLACE_KEPT_MS) end
    return wait_ms
  end
  redis.call('ZREM', line, member)
  redis.call('HDEL', wants, member)
  local used = redis.call('HINCRBY', state, 'used_tokens', arg.likely_tokens)
  redis.call('HINCRBY', state, 'used_requests', arg.requests)
  redis.call('ZADD', calls, now, arg.call)
  redis.call('HSET', sizes, arg.call, arg.likely_tokens .. ' ' .. arg.requests .. ' ' .. used)
  for _, name in ipairs({calls, sizes}) do redis.call('PEXPIRE', name, 2 * MINUTE_MS) end
  redis.call('PEXPIRE', state, DAY_MS)
  local gap = number(state, 'gap_until') > now and number(state, 'gap') or 0
  if number(state, 'refusals') > 0 then  -- this call finds out for all whether it is over
    gap = math.max(gap, backoff_ms(number(state, 'refusals')))
  end
  if gap > 0 then redis.call('HSET', state, 'held_until', now + math.floor(gap)) end
end

