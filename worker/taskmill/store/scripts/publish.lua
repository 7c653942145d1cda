-- Make a staged version the one that an index's name means, or with none, remove the name.
-- The other versions are freed, but for those that another command is still building.
local indexes, versions = KEYS[1], KEYS[2]
even_when_full()
if not arg.digest then
  redis.call('HDEL', indexes, arg.name)
elseif redis.call('SISMEMBER', versions, arg.digest) == 1 then
  redis.call('HSET', indexes, arg.name, arg.index)
else
  return 0
end
for _, digest in ipairs(redis.call('SMEMBERS', versions)) do
  local is_being_built = redis.call('EXISTS', arg.building_prefix .. digest) == 1
  if not arg.digest or (digest ~= arg.digest and not is_being_built) then
    unpin(arg.prefix, digest, arg.user)
    redis.call('SREM', versions, digest)
  end
end
return 1
