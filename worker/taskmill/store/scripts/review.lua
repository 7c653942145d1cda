-- Add an entry to a log of reviews, if the objective exists and the log is as long as it was read.
local objective, log = KEYS[1], KEYS[2]
if redis.call('EXISTS', objective) == 0 then return 'gone' end
if redis.call('LINDEX', log, arg.length) == ARGV[2] then return 'done' end  -- a reply was lost
if redis.call('LLEN', log) ~= arg.length then return 'changed' end
redis.call('RPUSH', log, ARGV[2])
return 'done'
