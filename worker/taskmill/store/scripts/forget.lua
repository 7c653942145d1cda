-- Drop some of a step's records, so that their calls are made again.
if holds_lease() then redis.call('HDEL', step, unpack(arg.fields)) end
