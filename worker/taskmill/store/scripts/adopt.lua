-- Record the blob store of this deployment, unless it has one. Returns the root of its blobs.
if redis.call('HSETNX', KEYS[1], 'root', arg.root) == 1 then
  redis.call('HSET', KEYS[1], 'address', arg.address, 'private', arg.private)
end
return redis.call('HGET', KEYS[1], 'root')
