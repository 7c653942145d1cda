-- Store an output, unless its objective is gone or has too many. The bytes are ARGV[2].
local objective, outputs = KEYS[1], KEYS[2]
if redis.call('EXISTS', objective) == 0 then return 0 end
local new = redis.call('HEXISTS', outputs, arg.name) == 0
if new and redis.call('HLEN', outputs) >= arg.most then return 0 end
redis.call('HSET', outputs, arg.name, ARGV[2])
return 1
