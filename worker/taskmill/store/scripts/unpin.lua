-- Free a collection with its last user, and each document with its last collection.
local collection, users = KEYS[1], KEYS[2]
redis.call('SREM', users, arg.user)
if redis.call('EXISTS', users) == 1 then return 0 end
local manifest = redis.call('HGET', collection, 'manifest')
for _, document in ipairs(manifest and cjson.decode(manifest).documents or {}) do
  local key = arg.document_prefix .. document[2]
  redis.call('SREM', key .. ':users', arg.digest)
  if redis.call('EXISTS', key .. ':users') == 0 then redis.call('UNLINK', key) end
end
return redis.call('DEL', collection)
