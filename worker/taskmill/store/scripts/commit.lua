-- Apply a list of writes at once, if the objective is as it was read and the lease still holds.
local objective = KEYS[5]
if redis.call('HGET', objective, 'write') == arg.write then return 'done' end
if arg.token and not holds_lease() then return 'stale' end
if (redis.call('HGET', objective, 'write') or '') ~= arg.after then return 'changed' end
if arg.after ~= '' then even_when_full() end  -- only a new objective is refused
if arg.token then
  tick()
  write_off_call()
end
redis.call('HSET', objective, 'write', arg.write)
for _, command in ipairs(arg.commands) do redis.call(unpack(command)) end
return 'done'
