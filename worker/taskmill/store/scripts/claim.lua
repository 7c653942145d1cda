-- Give a step a batch of a collection that nobody has read or is reading, after noting the one
-- that it has finished. A claim lasts as long as its step's lease.
-- Returns the batch or -1, how many are being read, and the files, batches and ms done.
local collection, prefix = KEYS[1], 'batch:' .. arg.stage .. ':'
if redis.call('EXISTS', collection) == 0 then return {-1, 0, 0, arg.count, 0} end
if arg.finished and redis.call('HGET', collection, prefix .. arg.finished) ~= 'done' then
  redis.call('HSET', collection, prefix .. arg.finished, 'done')
  redis.call('HINCRBY', collection, prefix .. 'files', arg.files)
  redis.call('HINCRBY', collection, prefix .. 'batches', 1)
  redis.call('HINCRBY', collection, prefix .. 'ms', arg.took_ms)
end
local mine, busy = -1, 0
for batch = 0, arg.count - 1 do
  local holder = redis.call('HGET', collection, prefix .. batch)
  if holder ~= 'done' then
    local key, token = string.match(holder or '', '^(%S+) (%S+)$')
    local held = key and redis.call('HGET', key, 'token') == token and number(key, 'until') > now
    if held and token ~= arg.token then
      busy = busy + 1
    elseif mine < 0 and arg.token then
      mine, busy = batch, busy + 1
      redis.call('HSET', collection, prefix .. batch, arg.step .. ' ' .. arg.token)
    end
  end
end
return {mine, busy, number(collection, prefix .. 'files'), number(collection, prefix .. 'batches'),
  number(collection, prefix .. 'ms')}
