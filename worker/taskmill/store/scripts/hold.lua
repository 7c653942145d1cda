-- Pin documents for a collection, unless that is gone. Returns the start of each one's data, which
-- is all of it if it is a reference to a blob.
local exists, found = redis.call('EXISTS', KEYS[1]) == 1, {}
for at, digest in ipairs(arg.digests) do
  if exists then redis.call('SADD', arg.prefix .. digest .. ':users', arg.collection) end
  local data = redis.call('HGET', arg.prefix .. digest, 'data')
  found[at] = data and string.sub(data, 1, 100)
end
return found
