-- Store fields of a document, whose names and values follow in ARGV, and take their blobs out of
-- the trash. Returns 0 if the blobs have waited too long, and may have been swept away.
local document, trash = KEYS[1], KEYS[2]
local listed = redis.call('HGET', document, 'blobs') or ''
local new = {}
for _, name in ipairs(arg.blobs) do
  if not string.find(listed, name, 1, true) then
    if (tonumber(redis.call('ZSCORE', trash, name)) or 0) <= now then return 0 end
    table.insert(new, name)
  end
end
if redis.call('EXISTS', document .. ':users') == 0 then  -- it has been freed meanwhile
  for _, name in ipairs(new) do redis.call('ZADD', trash, 0, name) end
  return 1
end
redis.call('HSET', document, unpack(ARGV, 2))
if #new > 0 then
  redis.call('HSET', document, 'blobs', listed .. ' ' .. table.concat(new, ' '))
  redis.call('ZREM', trash, unpack(new))
end
return 1
